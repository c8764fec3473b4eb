"""Resolve the players and teams of stints that a user gives to `predict`."""

import numpy as np

from bayesrapm.data.league import League
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.model.index import locate
from bayesrapm.results.read import Result

# Of any lineups in a league, most of the minutes go to players who have played before.
_MOST_STRANGERS = 0.9


def recognised(result: Result, stints: Stints) -> Stints:
    """The stints with ids in place of players' names, and teams spelled as in the fit."""
    reads_teams = "back_to_back" in result.model.covariates or any(
        getattr(term, "column", "").endswith("team") for term in result.model.terms
    )
    stints = League(result.stints).stints(stints, with_teams=reads_teams)
    _require_known_players(result, stints)
    return stints


def _require_known_players(result: Result, stints: Stints) -> None:
    """An id that no table has may be a newcomer's or a slip.

    It is more likely a slip if the fit's players table missed nobody, and if the lineups have no
    points, since they are then written by hand. One of those is a warning, and both a refusal.
    """
    ids, fitted = stints.player_ids, result.stints.player_ids
    unlisted = [
        locate(known, ids) < 0 for known in (fitted, result.players.index, stints.players.index)
    ]
    strangers = np.all(unlisted, axis=0)
    if not strangers.any():
        return
    doubts = (stints.points is None) + int((locate(result.players.index, fitted) >= 0).all())
    message = (
        f"{strangers.sum():,} of the players are in neither the fit nor a players table: "
        f"{', '.join(map(str, ids[strangers][:5]))}. The fit's ids look like {fitted[0]}."
    )
    if doubts == 2 or strangers[stints.lineups].mean() > _MOST_STRANGERS:
        raise InputError(f"{message} Correct them, or list newcomers in the stints' players table.")
    if doubts:
        warn(f"{message} They are forecast as newcomers.", DataWarning)
