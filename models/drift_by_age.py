"""How much a player changes in a year depends on age. Needs a players table with birth_date."""

import bayesrapm as br

model = br.RandomWalkRAPM(drift_sd_by=["age"])
