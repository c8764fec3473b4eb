"""The pure Gaussian random walk: next season is this season plus noise, and nothing else."""

import bayesrapm as br

model = br.RandomWalkRAPM(persistence=1, covariates=(), player_covariates=())
