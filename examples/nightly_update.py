"""Keep a saved result up to date as games arrive and are corrected, and forecast from it."""

import bayesrapm as br

stints = br.simulate(teams=8, games=40, seasons=2, random_seed=2).stints
so_far, to_come = stints.split(test=0.1)
model = br.RandomWalkRAPM()
br.save(model.fit(so_far.split(test=0.02)[0], draws=0), "fit.nc")

# The source sends the whole season again, with more games and a free throw that it had missed.
season = so_far.select(season=so_far.seasons[-1]).frame
season.loc[0, "home_points"] += 1
idata = model.update(br.load("fit.nc"), br.Stints.from_frame(season))
print(idata.attrs["changes"])
br.save(idata, "fit.nc")

schedule = to_come.games[["date", "home_team", "away_team"]]
tonight = schedule[schedule["date"] == schedule["date"].min()]
print(br.forecast(idata, tonight)[["home_team", "away_team", "mean", "p_home_win"]].round(2))
print(br.standings(idata, schedule)[["won", "lost", "mean", "lower", "upper"]].round(1))
