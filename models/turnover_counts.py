"""A possession ends in a turnover or it does not, so the count is binomial. Needs tov."""

import bayesrapm as br

model = br.RidgeRAPM(offense_defense=True, target="turnovers", likelihood="binomial")
