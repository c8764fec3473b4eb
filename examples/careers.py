"""Follow careers: who improved, how players age, and what to expect next season."""

import bayesrapm as br

stints = br.simulate(teams=12, games=60, seasons=4, random_seed=1).stints
idata = br.RandomWalkRAPM().fit(stints, draws=0)

first, latest = (br.ratings(idata, season=stints.seasons[n]) for n in (0, -1))
veteran = latest.index.intersection(first.index)[0]
print(br.career(idata, veteran)[["name", "mean", "lower", "upper"]].round(2))
print(br.improvement(idata, veteran, stints.seasons[0]).round(2))
print(br.aging_curve(idata, ages=[21, 27, 34]).round(2))
print(br.projection(idata).head().round(2))
