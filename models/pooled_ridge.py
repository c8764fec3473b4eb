"""Pooled ridge: a player has one rating, and each season back says half as much about it."""

import bayesrapm as br

model = br.RidgeRAPM(half_life=1)
