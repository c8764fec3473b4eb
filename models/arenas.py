"""Some home courts are harder to visit than others. Needs teams."""

import bayesrapm as br

model = br.RidgeRAPM(terms=[br.Effect("home_team", name="arena")])
