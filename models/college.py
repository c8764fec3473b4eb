"""College teams differ widely and seldom meet, so players are shrunk toward their team's mean.

Plain ridge shrinks a weak team's bench up to the league's average, and a strong team's down to it.
"""

import bayesrapm as br

model = br.RidgeRAPM(terms=[br.Group("team")], covariates=["possession_imbalance"])
