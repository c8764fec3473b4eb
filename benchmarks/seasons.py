"""The preseason test, and the time that forecasts of nights, seasons and lineups take."""

import numpy as np
import pandas as pd

import bayesrapm as br
from benchmarks.harness import DATA, heading, nba, row, warm

# Defaults were chosen on the seasons up to this one.
LAST_CHOSEN = "2019-20"


def main():
    stints = nba(10)
    logs = DATA and DATA / "game-logs.parquet"
    timings(stints, br.RandomWalkRAPM(box_scores=logs))
    if DATA is None:
        print("The preseason test is skipped: BAYESRAPM_DATA is not set.")
        return
    print("\nWins over the games scheduled. The opening rosters hold a little hindsight.")
    heading("Model", "Seasons", "Win RMSE", "The market's", "90% intervals hold")
    for name, box_scores in {"Default walk": None, "With game logs": logs}.items():
        teams = preseason(stints, br.RandomWalkRAPM(box_scores=box_scores))
        early = teams["season"] <= LAST_CHOSEN
        for part in (teams[early], teams[~early], teams):
            real = part["wins"] / part["games"]
            shares = part["mean"] / part["games"], part["win_total"] / part["games_scheduled"]
            errors = [np.sqrt(np.mean(((s - real) * part["games_scheduled"]) ** 2)) for s in shares]
            held = part["wins"].between(part["lower"], part["upper"]).mean()
            span = f"{part['season'].min()} to {part['season'].max()}"
            row(name, span, *errors, f"{held:.1%}")


def preseason(stints, model):
    """Each team's forecast from the earlier seasons, beside the market's and its real wins."""
    tables = {}
    for number, season in list(enumerate(stints.seasons))[2:]:
        idata = model.fit(stints.select(season=stints.seasons[:number]), draws=0, progressbar=False)
        table = br.standings(idata, schedule(stints, season), DATA / "rosters/opening.csv")
        tables[season] = table[["mean", "lower", "upper"]]
    forecasts = pd.concat(tables, names=["season"]).reset_index()
    return forecasts.merge(pd.read_csv(DATA / "published/win-totals.csv"))


def timings(stints, model):
    games, earlier = schedule(stints, stints.seasons[-1]), stints.seasons[:-1]
    day = games["date"].iloc[len(games) // 2]
    summer, morning = (
        model.fit(each, draws=0, progressbar=False)
        for each in (stints.select(season=earlier), stints.select(end=day - pd.Timedelta(days=1)))
    )
    tonight, team = games[games["date"] == day], games["home_team"].iloc[0]
    rosters = br.expected_minutes(morning, tonight).drop(columns="minutes")
    star = br.ratings(morning).index[0]
    jobs = {
        f"forecast, {len(tonight)} games from rosters": lambda: br.forecast(
            morning, tonight, rosters
        ),
        "standings before the season, 4,000 draws": lambda: br.standings(summer, games),
        "standings halfway, 4,000 draws": lambda: br.standings(morning, games),
        "lineups of a team": lambda: br.lineups(morning, team),
        "value, four seasons": lambda: br.value(morning, ahead=[0, 1, 2, 3]),
        "trade": lambda: br.trade(morning, {star: None}),
    }
    heading("Job, on a walk of ten seasons", "Seconds")
    for name, job in jobs.items():
        row(name, warm(job)[0])


def schedule(stints, season):
    return stints.games.query("season == @season").filter(regex="season|date|team|neutral")
