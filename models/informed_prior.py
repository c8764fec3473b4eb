"""Age, draft position and playing time set a player's prior mean. Needs a players table."""

import bayesrapm as br

model = br.RidgeRAPM(penalty="evidence", player_covariates=["age", "draft", "playing_time"])
