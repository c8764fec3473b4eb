"""Rate a season, check the intervals on its last games, and write a page to share."""

import bayesrapm as br

# For real games, use br.read_stints("stints.csv") or br.download("nba", "2022-23").
stints = br.simulate(teams=12, games=60, random_seed=1).stints
earlier, later = stints.split(test=0.15)

idata = br.RidgeRAPM().fit(earlier, random_seed=1)
print(br.ratings(idata).head().round(2))
print(br.coverage(idata, later, by="game").round(2))
br.report(idata, "report.html")
