"""Hot and cold shooting is partly luck. Needs each side's ftm, fta, fg3m and fg3a."""

import bayesrapm as br

model = br.RidgeRAPM(target="luck_adjusted")
