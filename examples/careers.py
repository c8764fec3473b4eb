"""Careers, aging and next season from the random walk, on a simulated league."""

import bayesrapm as br

league = br.simulate(teams=16, seasons=6, random_seed=1)
idata = br.RandomWalkRAPM().fit(league.stints, random_seed=1)

veteran = league.truth["player_id"].value_counts().index[0]
print(br.career(idata, veteran)[["mean", "lower", "upper", "filtered_mean"]])
print(br.improvement(idata, veteran))
print(br.aging_curve(idata).assign(truth=league.aging))
print(br.projection(idata).head())
br.plots.careers(idata, [veteran]).savefig("career.png")
br.report(idata, "careers.html")
