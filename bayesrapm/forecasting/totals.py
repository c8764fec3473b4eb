"""The points that both sides score between them, from a fit of offense and defense."""

from dataclasses import replace

import numpy as np

from bayesrapm.data.stints import Stints
from bayesrapm.model.index import CoefficientIndex
from bayesrapm.model.targets import POINTS
from bayesrapm.model.terms.standard import SCORING_LEVELS
from bayesrapm.results.margins import years_of
from bayesrapm.results.projection import nearest_season, project, records_for
from bayesrapm.results.read import Result

# A fit has one scoring level a season, but scoring rises as a season goes on. So totals are moved
# by what the fit missed in this many of the latest games.
LATEST_GAMES = 200


def expected_totals(result: Result, stints: Stints) -> np.ndarray:
    games = len(result.stints.games)
    latest = result.stints.take_games(np.arange(games) >= games - LATEST_GAMES)
    assert latest.points is not None
    missed = (latest.points.sum() - _from_ratings(result, latest).sum()) / latest.weight.sum()
    return _from_ratings(result, stints) + missed * stints.game_weight


def _from_ratings(result: Result, stints: Stints) -> np.ndarray:
    """A term of neither offense nor defense cancels in the sum."""
    model = replace(
        result.model,
        terms=[term for term in result.model.terms if term.side],
        observation=replace(result.model.observation, measure=POINTS),
    )
    years, totals = years_of(result, stints.games), np.empty(len(stints.games))
    for year in np.unique(years):
        part, records = stints.take_games(years == year), records_for(result, int(year))
        index, rows = model.rows(replace(part, points=0 * part.possessions), records, 100)
        # Scoring is taken to stay at the level of the latest season.
        fitted = result.indexes[nearest_season(result, year)].labels[SCORING_LEVELS]
        level = fitted[-1:].repeat(len(index.labels[SCORING_LEVELS]))
        mean = project(
            result, CoefficientIndex(index.labels | {SCORING_LEVELS: level}), records
        ).mean
        totals[years == year] = np.bincount(part.game[rows.stint], rows.weight * rows.fitted(mean))
    return totals
