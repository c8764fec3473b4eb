"""A player is shrunk toward the mean of the same position. Needs a players table with position."""

import bayesrapm as br

model = br.RidgeRAPM(offense_defense=True, terms=[br.Group("position")])
