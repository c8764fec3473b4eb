"""Scoring a backtest's forecasts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesrapm.analysis.marginals import tails
from bayesrapm.data.games import has_teams
from bayesrapm.evaluation.bootstrap import game_counts

HOME_ONLY = "home advantage"
POOLED = "pooled"
# A model does no harm if its RMSE is surely no more than this much above the baseline's.
TOLERANCE = 0.005


@dataclass(frozen=True, repr=False)
class Backtest:
    """What `backtest` found. Printing it shows the first two tables.

    Attributes
    ----------
    leaderboard
        By model, best first: game rmse; skill, 1 − MSE over that of home advantage alone; winner
        accuracy; log_loss of the win probabilities; log_score of the margins; coverage of the
        intervals; team_rmse of net ratings per 100.
    comparisons
        By model and season, and "pooled": rmse, its difference from the baseline's, that
        difference's paired interval, and a verdict of "better", "no harm", "worse" or "neither".
    forecasts
        By model and game_id: season, margin, possessions, mean, sd, lower, upper, p_home_win and
        log_score.
    """

    leaderboard: pd.DataFrame
    comparisons: pd.DataFrame
    forecasts: pd.DataFrame
    baseline: str
    ci_prob: float

    def __repr__(self) -> str:
        leaders = self.leaderboard.to_string(float_format="{:.3f}".format)
        pairs = self.comparisons.to_string(float_format="{:.3f}".format)
        title = f"Game RMSE against {self.baseline}, with {self.ci_prob:.0%} intervals:"
        return f"{leaders}\n\n{title}\n{pairs}"


def score(
    forecasts: pd.DataFrame,
    games: pd.DataFrame,
    baseline: str,
    ci_prob: float,
    resamples: int,
    seed: int | None,
) -> Backtest:
    by_model = forecasts.groupby("model", sort=False)
    models = {str(name): rows.droplevel("model") for name, rows in by_model}
    errors = pd.DataFrame({n: (rows["margin"] - rows["mean"]) ** 2 for n, rows in models.items()})
    mse = {name: errors[name].mean() for name in models}
    metrics = [_metrics(rows, mse[name], mse[HOME_ONLY], games) for name, rows in models.items()]
    leaderboard = pd.DataFrame(metrics, pd.Index(list(models), name="model")).sort_values("rmse")

    counts = game_counts(games, resamples, np.random.default_rng(seed))
    paired = {POOLED: _compare_errors(errors, counts, baseline, ci_prob)}
    for season in filter(None, games["season"].unique()):
        own = (games["season"] == season).to_numpy()
        paired[season] = _compare_errors(errors[own], counts[:, own], baseline, ci_prob)
    comparisons = pd.concat(paired, names=["season", "model"]).swaplevel()
    others = [name for name in leaderboard.index if name != baseline]
    return Backtest(leaderboard, comparisons.loc[others], forecasts, baseline, ci_prob)


def _metrics(
    rows: pd.DataFrame, mse: float, home_mse: float, games: pd.DataFrame
) -> dict[str, float]:
    decided = rows[rows["margin"] != 0]
    winners = decided["p_home_win"].where(decided["margin"] > 0, 1 - decided["p_home_win"])
    return {
        "rmse": np.sqrt(mse),
        "skill": 1 - mse / home_mse,
        "accuracy": ((decided["mean"] > 0) == (decided["margin"] > 0)).mean(),
        "log_loss": -np.log(winners.clip(1e-15)).mean(),
        "log_score": rows["log_score"].mean(),
        "coverage": rows["margin"].between(rows["lower"], rows["upper"]).mean(),
        "team_rmse": _team_rmse(rows, games),
    }


def _team_rmse(rows: pd.DataFrame, games: pd.DataFrame) -> float:
    if not has_teams(games):
        return np.nan
    error = rows["margin"] - rows["mean"]
    home = rows.assign(team=games["home_team"], error=error)
    away = rows.assign(team=games["away_team"], error=-error)
    totals = pd.concat([home, away]).groupby(["season", "team"])[["error", "possessions"]].sum()
    return float(np.sqrt(np.mean((100 * totals["error"] / totals["possessions"]) ** 2)))


def _compare_errors(
    errors: pd.DataFrame, counts: np.ndarray, baseline: str, ci_prob: float
) -> pd.DataFrame:
    """Every model is scored on the same resampled games, so their luck cancels."""
    rmse = np.sqrt(errors.mean())
    mse = counts @ errors.to_numpy() / len(errors)
    resampled = pd.DataFrame(np.sqrt(mse), columns=errors.columns)
    lower, upper = resampled.sub(resampled[baseline], axis=0).quantile(tails(ci_prob)).to_numpy()
    verdict = np.select(
        [upper < 0, upper <= TOLERANCE * rmse[baseline], lower > 0],
        ["better", "no harm", "worse"],
        "neither",
    )
    table = pd.DataFrame({"rmse": rmse, "difference": rmse - rmse[baseline]})
    return table.assign(lower=lower, upper=upper, verdict=verdict)
