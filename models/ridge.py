"""Ridge: every player is drawn from one normal prior, and the penalty is chosen by validation."""

import bayesrapm as br

model = br.RidgeRAPM()
