"""Forecasters that are not fitted models: someone else's ratings, or home advantage alone."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bayesrapm.data.games import start_year
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.io.by_season import aligned, read_by_season
from bayesrapm.io.tables import Source, describe
from bayesrapm.model.index import locate, pick
from bayesrapm.model.seasons import each_season, last_season
from bayesrapm.results.marginals import StudentT
from bayesrapm.results.predict import RECENT_GAMES, observed


@dataclass(frozen=True, eq=False)
class OutsideRatings:
    """A table of ratings by season and player_id, as an entrant in `backtest`.

    A player is forecast by the latest rating from a season before the target.

    Parameters
    ----------
    column
        The rating, if the table has several numeric columns.
    scale, newcomer
        What ratings are multiplied by, and the rating of a player who has none. Each is fitted to
        the games of earlier seasons unless it is given.
    """

    table: Source
    column: str | None = None
    scale: float | None = None
    newcomer: float | None = None
    _ratings: pd.DataFrame = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_ratings", _read(self.table, self.column))

    def forecast(self, train: Stints, test: Stints) -> StudentT:
        ratings = _with_years(aligned(self._ratings, train, "The outside ratings"))
        features = np.vstack([self._features(ratings, season) for season in each_season(train)])
        target, margin = self._features(ratings, test), observed(train, "game")
        if not target[:, 0].any():
            raise InputError(
                f"The outside ratings have none from before {last_season(test)[0]} for any of its "
                f"players, whose ids look like {test.player_ids[0]}."
            )
        rated = features[:, 0] != 0
        # Least squares moves the defaults only as far as earlier games give reason to.
        effects = np.array([1, 0 if self.newcomer is None else self.newcomer])
        if self.newcomer is not None:
            features[:, 0], target[:, 0], effects[1] = features @ effects, target @ effects, 0
        effects = effects * (1.0 if self.scale is None else self.scale)
        free = np.array([self.scale is None, self.newcomer is None])
        if rated.any():
            columns = np.column_stack([features[:, free], _hundreds(train)])[rated]
            effects[free] += np.linalg.lstsq(columns, (margin - features @ effects)[rated])[0][:-1]
        rest = home_forecast(train, test, margin - features @ effects)
        return StudentT(rest.mean + target @ effects, rest.variance, rest.df)

    def _features(self, ratings: pd.DataFrame, stints: Stints) -> np.ndarray:
        """For each game, the margin that the ratings give, and that from a point on the unrated."""
        latest = (
            ratings[ratings["year"] < last_season(stints)[1]].groupby("player_id")["rating"].last()
        )
        rating = pick(latest.to_numpy(), locate(latest.index, stints.player_ids), np.nan)
        columns = []
        for values in (np.nan_to_num(rating), np.isnan(rating)):
            home, away = values[stints.lineups].sum(2).T
            columns.append(np.bincount(stints.game, stints.weight / 100 * (home - away)))
        return np.column_stack(columns)


def home_forecast(train: Stints, test: Stints, margin: np.ndarray) -> StudentT:
    """Forecast games from the recent mean and variance of `margin`, and nothing else."""
    weight, margin = _hundreds(train)[-RECENT_GAMES:], margin[-RECENT_GAMES:]
    advantage = train.has_home * margin.sum() / weight.sum()
    variance = np.sum((margin - advantage * weight) ** 2) / weight.sum()
    return StudentT(advantage * _hundreds(test), variance * _hundreds(test), len(margin) + 2)


def _hundreds(stints: Stints) -> np.ndarray:
    return stints.game_weight / 100


def _read(source: Source, column: str | None) -> pd.DataFrame:
    table, name = read_by_season(source, "ratings", column), describe(source, "ratings")
    if len(table.columns) > 1:
        raise InputError(
            f"{name}: say which of {', '.join(table.columns)} is the rating, with column= "
            "or, on the command line, as FILE:COLUMN."
        )
    for label in table.index.unique("season"):
        if start_year(label) is None:
            raise InputError(f"{name}: the season {label!r} has no year.")
    # A traded player may have a row for each team.
    return table.iloc[:, 0].groupby(table.index.names).mean().dropna().to_frame("rating")


def _with_years(table: pd.DataFrame) -> pd.DataFrame:
    years = {label: start_year(label) for label in table.index.unique("season")}
    ratings = table.reset_index()
    return ratings.assign(year=ratings["season"].map(years)).sort_values("year")
