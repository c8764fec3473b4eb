"""Tables with one team's offense in each row, per possession or per stint."""

from dataclasses import replace

import numpy as np

from bayesrapm.data.lead import lead_from_margins
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.io.games import with_nba_season_labels
from bayesrapm.io.pairing import pair, play_order
from bayesrapm.io.scoring import FEWEST_POSSESSIONS, margins_for_lead
from bayesrapm.io.screening import NO_PLAYERS, NO_POSSESSIONS, Faults, Screen

OFFENSE_ADVICE = (
    "Home and away lineups are not offense and defense: call them home_1..5 and away_1..5, and "
    "say who has the ball with offense_team or offense_is_home."
)


def stints_from_offenses(
    raw: Stints, side: np.ndarray, clock: np.ndarray | None, screen: Screen, faults: Faults
) -> Stints:
    """Merge rows that have the home team first, and the counts of the offense on its `side`."""
    if raw.points is not None and raw.has_games:
        margin = margins_for_lead(raw) * (side >= 0)
        raw = replace(raw, lead=lead_from_margins(margin, raw.game, play_order(raw, clock)))
    # A free throw outside any possession still counts towards the score of its stint.
    scoreless = True if raw.points is None else ~(raw.points[:, 0] + raw.points[:, 1] > 0)
    gaps = {
        NO_POSSESSIONS: (raw.weight == 0) & scoreless,
        NO_PLAYERS: (raw.lineups[:, 0, -1] < 0) | (raw.lineups[:, 1, -1] < 0),
    }
    neither = {"an offense that is neither the home nor the away team": side < 0}
    rows, kept = screen(raw, gaps, faults | neither)
    # Only now, when a row of totals no longer passes for a game.
    rows = replace(rows, games=with_nba_season_labels(rows.games))
    _require_both_offenses(rows)
    return _without_idle(pair(rows, side[kept], None if clock is None else clock[kept]))


def _require_both_offenses(rows: Stints) -> None:
    """Refuse lineups that do not change places when the ball changes hands."""
    if rows.points is None or rows.possessions.sum() < FEWEST_POSSESSIONS:
        return
    first = rows.lineups[:5000]
    if np.mean((first[1:, 0] == first[:-1, 1]).all(axis=1)) > 0.25:
        raise InputError(f"the same players are the offense whoever has the ball. {OFFENSE_ADVICE}")
    home, away = (np.bincount(rows.game, own) for own in rows.possessions.T)
    if np.minimum(home, away).sum() < 0.1 * (home + away).sum():
        raise InputError(
            f"only one team in each game has the ball, and both must. {OFFENSE_ADVICE}"
        )


def _without_idle(stints: Stints) -> Stints:
    idle = stints.weight == 0
    if idle.all():
        raise InputError("no row has any possessions.")
    if not idle.any():
        return stints
    count = stints.left_out.get(NO_POSSESSIONS, 0) + int(idle.sum())
    stints = replace(stints, left_out={**stints.left_out, NO_POSSESSIONS: count})
    return stints.take_rows(np.flatnonzero(~idle))
