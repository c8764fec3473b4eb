"""Each morning's forecasts beside the closing line, and what a night's work costs."""

import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import bayesrapm as br
from benchmarks.harness import DATA, heading, nba, row, timed, warm

LINE = "closing line"


def main():
    if DATA is None:
        print("Skipped: BAYESRAPM_DATA is not set.")
        return
    stints, logs = nba(10), DATA / "game-logs.parquet"
    test = {"refit": 1, "rosters": DATA / "rosters/available.parquet", "progressbar": False}
    nightly(br.RandomWalkRAPM(box_scores=logs), stints, test)
    accuracy(stints, logs, test)


def nightly(model, stints, test):
    heading("Default walk with game logs", "Seconds")
    row(
        "Daily backtest of three seasons after seven",
        timed(lambda: br.backtest({"walk": model}, stints, **test))[0],
    )
    last = stints.games["date"].max()
    idata = model.fit(stints.select(end=last - pd.Timedelta(days=1)), draws=0, progressbar=False)
    tonight = stints.select(start=last)
    schedule = tonight.games[["date", "home_team", "away_team"]].reset_index()
    row("A night's `update`", warm(lambda: model.update(idata, tonight), 3)[0])
    row("A season's `history` of every player", warm(lambda: br.history(idata), 3)[0])
    row(
        f"A night's `forecast`, {len(schedule)} games",
        warm(lambda: br.forecast(idata, schedule), 9)[0],
    )


def accuracy(stints, logs, test):
    best = runpy.run_path(str(Path(__file__).parents[1] / "models/pregame.py"))["model"]
    models = {
        "default": br.RandomWalkRAPM(),
        "default, with logs": br.RandomWalkRAPM(box_scores=logs),
        "`pregame`, with logs": replace(best, box_scores=logs),
    }
    line = {LINE: br.OutsideForecasts(DATA / "published/lines.csv", "closing")}
    seasons = stints.seasons[2:]
    daily = br.backtest(line | models, stints, seasons=seasons, n_jobs=2, **test)
    frozen = br.backtest(models, stints, seasons=seasons, n_jobs=2, progressbar=False)

    early = f"To {seasons[-4]}"
    heading("Pre-game", early, "Last three", "All", "Less the line [90%]", "90% covers", "Log loss")
    for name in (LINE, *models):
        paired = ""
        if name != LINE:
            paired = "{difference:+.3f} [{lower:.3f}, {upper:.3f}]".format(
                **daily.comparisons.loc[name, "pooled"]
            )
        scores = daily.leaderboard.loc[name]
        row(
            name,
            *errors(daily.forecasts.loc[name]),
            paired,
            f"{scores['coverage']:.3f}",
            f"{scores['log_loss']:.4f}",
        )
    heading("Frozen, with real lineups", early, "Last three", "All")
    for name in models:
        row(name, *errors(frozen.forecasts.loc[name]))


def errors(forecasts):
    squares = (forecasts["margin"] - forecasts["mean"]) ** 2
    late = forecasts["season"].isin(forecasts["season"].unique()[-3:])
    return [f"{np.sqrt(part.mean()):.3f}" for part in (squares[~late], squares[late], squares)]
