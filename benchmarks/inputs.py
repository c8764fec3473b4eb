"""What the product benchmark's jobs are given. None of this is timed."""

import pandas as pd
import pymc as pm
import xarray as xr

import bayesrapm as br
from benchmarks import peers  # noqa: F401 (the jobs use it)
from benchmarks.harness import DATA

# Each is made once, in a fork, so that making it warms nothing that it is made from.
INPUTS = [
    "stints = league.select(end=league.games['date'].max() - pd.Timedelta(days=1))",
    "tonight = league.select(start=league.games['date'].max())",
    "last = stints.select(season=stints.seasons[-1])",
    "frame = stints.frame",
    "shape = shape_of(league)",
    "midseason = last.games['date'].median().floor('D')",
    "star = best_of_the_last_two_seasons(fit, stints)",
    "team = last.games['home_team'].iloc[-1]",
    "games = tonight.games[['date', 'home_team', 'away_team']]",
    "next_season = a_year_on(last.games)",
    "two = {str(penalty): br.RidgeRAPM(penalty).fit(last, draws=0) for penalty in (0.03, 0.1)}",
    "br.write_stints(tonight, 'tonight.parquet')",
    "br.write_table(next_season, 'next_season.csv')",
]
# These are made in the job's own fork, before its clock starts. They are functions and views.
SET_UP = [
    "sweep = peers.sklearn_sweep(stints)",
    "refits = peers.sklearn_bootstrap(last, 0.03)",
    "fit_of_400_draws = fit.isel(draw=slice(100))",
    "own_model = model_of_ratings(stints)",
    "trace = trace_of_ratings(ridge)",
]

if DATA:
    logs, available = DATA / "game-logs.parquet", DATA / "rosters/available.parquet"
    darko, lines = DATA / "published/darko.csv", DATA / "published/lines.csv"


class Period(br.Term):
    def columns(self, stints):
        return pd.get_dummies(stints.extra["period"])


def student_t(rows, nu):
    return pm.StudentT.dist(nu=nu, mu=rows.mean, sigma=rows.sd)


NU = br.Prior("Gamma", alpha=2, beta=0.1)


def draw(figure):
    figure.savefig("plot.png")


def shape_of(league):
    """The arguments of `simulate` that give about as many players and games."""
    last = league.select(season=league.seasons[-1])
    teams = last.games["home_team"].nunique() if "home_team" in last.games else 12
    return {"teams": teams, "games": 2 * len(last.games) // teams, "seasons": len(league.seasons)}


def best_of_the_last_two_seasons(fit, stints):
    earlier = stints.select(season=stints.seasons[-2:][0]).player_ids
    return br.ratings(fit).index.intersection(earlier, sort=False)[0]


def a_year_on(games):
    return games[["home_team", "away_team"]].assign(date=games["date"] + pd.DateOffset(years=1))


def model_of_ratings(stints):
    with pm.Model(coords={"player": stints.player_ids}) as model:
        pm.Normal("rating", 0, 2.5, dims="player")
    return model


def trace_of_ratings(ridge):
    """As a PyMC model of one's own would leave it."""
    posterior = ridge["posterior"].to_dataset()
    return xr.DataTree.from_dict({"posterior": posterior})
