"""Careers drift with age and playing time and regress to the mean, under every stint covariate."""

import bayesrapm as br

model = br.RandomWalkRAPM()
