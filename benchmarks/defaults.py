"""What each default of the random walk is worth: a backtest with that one thing taken away.

A positive difference means that forecasts are worse without it. The defaults were chosen on the
seasons to 2019-20, so the last three are also shown apart.
"""

import numpy as np

import bayesrapm as br
from benchmarks.harness import DATA, heading, nba, paired, row

COVARIATES = ["possession_imbalance", "running_lead", "back_to_back"]
RECENT_PLAY = ["recent_minutes", "recent_starts", "games_missed"]
PLAYER_COVARIATES = ["age", "draft", *RECENT_PLAY]
DEFAULT = "nothing"


def without(*names, **settings):
    return br.RandomWalkRAPM(
        covariates=[name for name in COVARIATES if name not in names],
        player_covariates=[name for name in PLAYER_COVARIATES if name not in names],
        **settings,
    )


PRE_GAME = {
    DEFAULT: br.RandomWalkRAPM(),
    **{f"`{name}`": without(name) for name in COVARIATES + PLAYER_COVARIATES},
    "learned persistence (`persistence=1`)": without(persistence=1),
    "home drift (`home_drift_sd=0`)": without(home_drift_sd=0),
}
# A walk with no recent play must be fitted again for each day, which would take hours.
FROZEN = {
    DEFAULT: br.RandomWalkRAPM(),
    "all three of recent play": without(*RECENT_PLAY),
    **{f"`{name}`": without(name) for name in ("possession_imbalance", "age", "draft")},
}


def main():
    if DATA is None:
        print("Skipped: BAYESRAPM_DATA is not set.")
        return
    stints = nba(10)
    require_the_defaults_listed(stints.select(season=stints.seasons[:2]))
    ablate("Pre-game", PRE_GAME, stints, refit=1, rosters=DATA / "rosters/available.parquet")
    ablate("Frozen, with real lineups", FROZEN, stints)


def ablate(title, models, stints, **test):
    seasons = stints.seasons[2:]
    scores = br.backtest(models, stints, seasons=seasons, n_jobs=2, **test)
    late = scores.forecasts[scores.forecasts["season"].isin(seasons[-3:])]
    late_rmse = np.sqrt(((late["margin"] - late["mean"]) ** 2).groupby("model").mean())
    games = len(scores.forecasts.loc[DEFAULT])
    print(f"\n{title}: {games:,} games of {seasons[0]} to {seasons[-1]}.")
    heading("Taken away", "RMSE", "Less the default [90%]", "In the last three seasons")
    row(DEFAULT, f"{scores.leaderboard.loc[DEFAULT, 'rmse']:.3f}", "", "")
    for name in list(models)[1:]:
        rmse, lately = scores.leaderboard.loc[name, "rmse"], late_rmse[name] - late_rmse[DEFAULT]
        row(name, f"{rmse:.3f}", paired(scores, name), f"{lately:+.3f}")


def require_the_defaults_listed(stints):
    """If the lists above fell behind the defaults, every row would differ in more than its name."""
    default, listed = (br.ratings(m.fit(stints, draws=0)) for m in (br.RandomWalkRAPM(), without()))
    np.testing.assert_allclose(listed["mean"], default["mean"], atol=1e-6)
