"""A player has an offensive and a defensive rating, each with a scale of its own."""

import bayesrapm as br

model = br.RidgeRAPM(offense_defense=True)
