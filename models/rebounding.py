"""Rebounds won per 100 chances, at each end. Needs each side's oreb and dreb."""

import bayesrapm as br

model = br.RidgeRAPM(offense_defense=True, target="rebounding")
