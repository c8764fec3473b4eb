"""Spare possessions, tired legs and the score move margins too. Needs dates and teams."""

import bayesrapm as br

model = br.RidgeRAPM(
    penalty="evidence", covariates=["possession_imbalance", "back_to_back", "running_lead"]
)
