"""The expected margins of stints or games, with the uncertainty that comes from the ratings."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.analysis.projection import project, records_for
from bayesrapm.data.calendar import LONGEST_GAP, season_years
from bayesrapm.data.games import with_rest_after
from bayesrapm.data.players import with_id_type
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.model.index import summing
from bayesrapm.results.result import Result


def expected_margins(result: Result, stints: Stints, by: str) -> tuple[np.ndarray, np.ndarray]:
    """Mean and variance: in the target's count for games, and per 100 for stints."""
    fitted = result.stints.lineups.shape[2]
    if stints.lineups.shape[2] != fitted:
        raise InputError(
            f"The fit has {fitted} players a side, and these stints {stints.lineups.shape[2]}."
        )
    stints, years = stints.blind(), years_of(result, stints.games)
    if "back_to_back" in result.model.covariates:
        stints = replace(stints, games=with_rest_after(stints.games, result.stints.games))
    biographies = result.players.combine_first(with_id_type(stints.players, result.players.index))
    moments = np.empty((2, len(stints.games if by == "game" else stints)))
    for year in np.unique(years):
        rows = years == year if by == "game" else years[stints.game] == year
        part = stints.take_games(years == year)
        moments[:, rows] = _one_year(result, part, int(year), biographies, by)
    return moments[0], moments[1]


def years_of(result: Result, games: pd.DataFrame) -> np.ndarray:
    """Each game's season, as one of the fit's years or a later one."""
    if not result.model.over_time:
        return np.full(len(games), result.years[-1])
    years = season_years(games, result.stints.games)
    if years.max() > result.years[-1] + LONGEST_GAP:
        raise InputError(
            f"Game {games.index[years.argmax()]} is over {LONGEST_GAP} years after the fit's last. "
            "Check its date."
        )
    return years


def _one_year(
    result: Result, stints: Stints, year: int, biographies: pd.DataFrame, by: str
) -> tuple[np.ndarray, np.ndarray]:
    records = records_for(result, year, biographies)
    margins = result.model.margins(stints, records)
    belief = project(result, margins.index, records)
    mean = belief.mean
    matrix = margins.matrix(mean)
    if by == "game":
        exposure = result.model.observation.measure.exposure(stints)
        matrix = summing(stints.game, exposure / 100) @ matrix
    return matrix @ mean, belief.variances(matrix)
