"""NAIL: the better a player is known, the harder the pull toward the forward prior mean."""

import bayesrapm as br

model = br.NailRAPM()
