"""Two teammates can be better, or worse, together than the sum of their ratings."""

import bayesrapm as br

model = br.RidgeRAPM(terms=[br.Pairs(min_possessions=1000)])
