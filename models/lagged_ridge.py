"""Lagged ridge: only the latest season matters, and players stay as they were."""

import bayesrapm as br

model = br.RidgeRAPM(window=1)
