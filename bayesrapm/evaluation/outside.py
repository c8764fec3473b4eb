"""Forecasters that are not fitted models: others' ratings or forecasts, or home advantage."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bayesrapm.analysis.marginals import StudentT
from bayesrapm.data.cells import locate
from bayesrapm.data.games import start_year
from bayesrapm.data.league import League, TeamNames
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.exact.game_noise import PRIOR_GAMES, RECENT_GAMES
from bayesrapm.io.by_season import align_to_stints, read_by_season
from bayesrapm.io.rosters import is_by_game, margins_by_game, read_game_forecasts
from bayesrapm.io.tables import Source, named_errors, source_name
from bayesrapm.model.index import pick
from bayesrapm.model.seasons import each_season, last_season
from bayesrapm.model.targets import POINTS


@dataclass(frozen=True, eq=False)
class OutsideRatings:
    """Ratings from elsewhere, to enter in a `backtest` beside your models.

    Each player is forecast by their latest rating from a season before the target.

    Parameters
    ----------
    table
        A file or frame with season, the rating, and player_id or a name.
    column
        The rating's column, if the table has several numeric ones.
    scale, newcomer
        What the ratings are multiplied by, and the rating of a player who has none. Each is fitted
        to the games of earlier seasons unless you give it.

    Examples
    --------
    >>> league = br.simulate(teams=8, games=40, seasons=2, entry_sd=5, random_seed=1)
    >>> truth = br.OutsideRatings(league.truth, column="rating", scale=1, newcomer=0)
    >>> br.backtest({"truth": truth}, league.stints).leaderboard.index.tolist()
    ['truth', 'home advantage']
    """

    table: Source
    column: str | None = None
    scale: float | None = None
    newcomer: float | None = None
    _ratings: pd.DataFrame = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_ratings", _read(self.table, self.column))

    def forecast(self, train: Stints, test: Stints) -> StudentT:
        ratings = _with_years(align_to_stints(self._ratings, train, "The outside ratings"))
        features = np.vstack([self._features(ratings, season) for season in each_season(train)])
        target, margin = self._features(ratings, test), POINTS.outcomes(train)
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
            columns = np.column_stack([features[:, free], train.game_weight / 100])[rated]
            effects[free] += np.linalg.lstsq(columns, (margin - features @ effects)[rated])[0][:-1]
        unexplained = margin - features @ effects
        rest = home_forecast(unexplained, train.game_weight, test.game_weight, train.has_home)
        return StudentT(rest.mean + target @ effects, rest.variance, rest.df)

    def _features(self, ratings: pd.DataFrame, stints: Stints) -> np.ndarray:
        """By game: the margin from the ratings, and the margin if each unrated player were +1."""
        earlier = ratings[ratings["year"] < last_season(stints)[1]]
        latest = earlier.groupby("player_id")["rating"].last()
        rating = pick(latest.to_numpy(), locate(latest.index, stints.player_ids), np.nan)
        columns = []
        for values in (np.nan_to_num(rating), np.isnan(rating)):
            home, away = values[stints.lineups].sum(2).T
            columns.append(np.bincount(stints.game, stints.weight / 100 * (home - away)))
        return np.column_stack(columns)


@dataclass(frozen=True, eq=False)
class OutsideForecasts:
    """Forecasts from elsewhere, such as betting lines, to enter in a `backtest` beside your models.

    The sd of each forecast is taken from the table's errors in earlier games.

    Parameters
    ----------
    table
        A file or frame with the expected home margin, and either game_id or a date and both teams.
        A home favourite's margin is positive, which is the opposite of a point spread. The table
        need not cover every game.
    column
        The margin's column, if the table has several besides those of a schedule.
    teams
        A dict from the table's names for teams to the stints', for any that are not recognised.

    Examples
    --------
    >>> import pandas as pd
    >>> stints = br.simulate(teams=6, games=20, seasons=2, random_seed=1).stints
    >>> lines = br.OutsideForecasts(pd.DataFrame({"game_id": stints.games.index, "closing": 2.5}))
    >>> scores = br.backtest({"lines": lines, "ridge": br.RidgeRAPM()}, stints)
    >>> scores.forecasts.loc["lines", "mean"].unique().tolist()
    [2.5]
    """

    table: Source
    column: str | None = None
    teams: TeamNames = None
    _margins: pd.DataFrame = field(init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_margins", read_game_forecasts(self.table, self.column))

    def forecast(
        self, stints: Stints, margin: np.ndarray, games: np.ndarray, known: np.ndarray
    ) -> StudentT:
        """Forecast `games`, each with an sd from the errors in the first `known` of `margin`."""
        with named_errors(self.table, "forecasts"):
            mean = margins_by_game(self._margins, League(stints, self.teams))
        agreement = pd.Series(mean * margin)
        if agreement.mean() < -3 * agreement.sem():
            raise InputError(
                f"{source_name(self.table, 'forecasts')}: these favour the losers, as point "
                "spreads do. Change their sign, so that a home favourite's margin is positive."
            )
        errors = pd.Series((margin - mean) ** 2).rolling(RECENT_GAMES, min_periods=0)
        squares = pd.Series(margin**2).rolling(RECENT_GAMES, min_periods=0)
        # Until it has a record, it is taken to miss by as much as a forecast of zero does.
        count = errors.count() + PRIOR_GAMES
        variance = (errors.sum() + PRIOR_GAMES * squares.mean()) / count
        return StudentT(mean[games], variance.to_numpy()[known - 1], count.to_numpy()[known - 1])


def outside_entrant(
    table: Source, column: str | None = None, teams: TeamNames = None
) -> OutsideRatings | OutsideForecasts:
    if is_by_game(table):
        return OutsideForecasts(table, column, teams)
    return OutsideRatings(table, column)


def home_forecast(
    margin: np.ndarray, played: np.ndarray, ahead: np.ndarray, has_home: bool
) -> StudentT:
    """Forecast games from the recent mean and variance of `margin`, and nothing else.

    `played` and `ahead` are the possessions of the earlier games, and of those to forecast.
    """
    played, margin = played[-RECENT_GAMES:], margin[-RECENT_GAMES:]
    advantage = margin.sum() / played.sum() if has_home else 0.0
    variance = np.sum((margin - advantage * played) ** 2) / played.sum()
    return StudentT(advantage * ahead, variance * ahead, len(margin) + 2)


def _read(source: Source, column: str | None) -> pd.DataFrame:
    table, name = read_by_season(source, "ratings", column), source_name(source, "ratings")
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
