"""Ridge with a prior on the penalty, so that doubt about it widens the intervals."""

import bayesrapm as br

model = br.RidgeRAPM(penalty="learn")
