"""Points and possessions, checked against what a game of basketball can hold.

Professionals score about 1.1 points a possession, on 65 to 105 possessions a team. 3x3 scores about
0.55 on 35, and children as little as 0.25 on 50.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayesrapm.data.lead import LONGEST_GAME
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError

type Mended = Callable[[str, str], None]

LOWEST_RATE, HIGHEST_RATE = 0.12, 1.6  # points per possession, over a table
# Counting both teams' possessions halves the rate and doubles the pace.
HALVED_RATE, DOUBLED_PACE, FASTEST_PACE = 0.72, 100, 125
WIDEST_MARGINS = 4  # times the root of the possessions
FEWEST_POSSESSIONS = 200  # to judge a table by
# In one row. The slack is for estimated possessions and for free throws that take none.
MOST_PER_POSSESSION, SLACK = 4, 15


def too_many_points(rows: Stints) -> np.ndarray:
    if rows.points is None:
        return np.zeros(len(rows), dtype=bool)
    excess = rows.points > MOST_PER_POSSESSION * rows.possessions + SLACK
    return excess[:, 0] | excess[:, 1]


def too_many_possessions(rows: Stints) -> np.ndarray:
    """Rows where a side has the ball for most of a game or more, and hardly scores."""
    found = np.zeros(len(rows), dtype=bool)
    long = np.unique(np.flatnonzero(rows.possessions.ravel() > 40) // 2)
    if rows.points is not None and len(long) and rows.points.any():
        own, points = rows.possessions[long], rows.points[long]
        lopsided = (own > 3 * own[:, ::-1]) | (own > LONGEST_GAME)
        found[long] = ((own > 40) & lopsided & (points < LOWEST_RATE * own)).any(axis=1)
    return found


def margins_for_lead(rows: Stints) -> np.ndarray:
    """Each row's margin as the scoreboard saw it: 0 for a cell that is blank or a slip.

    A glitch in a score that is taken back later (+52, then -50) is counted with its correction.
    """
    assert rows.points is not None
    margin = rows.margin
    slips = too_many_points(rows)
    if slips.any():
        slips &= ~np.isin(rows.game, rows.game[(rows.points < 0).any(axis=1)])
    return np.where(slips | ~(np.abs(margin) < LONGEST_GAME), 0, margin)


def with_possible_rate(rows: Stints, mended: Mended) -> Stints:
    """Refuse a table whose points cannot go with its possessions, or mend points per 100."""
    if rows.points is None or not rows.points.any():
        return rows
    if rows.margin_only:
        return _with_possible_margins(rows)
    _refuse_running_score(rows.points, rows.game)
    stray = too_many_points(rows) | too_many_possessions(rows)
    counts = [values[:, 0] + values[:, 1] for values in (rows.points, rows.possessions)]
    usual = (counts[0] >= 0) & (counts[1] >= 0) & np.isfinite(counts[0] + counts[1])
    usual &= ~stray | (stray.mean() > 0.1)
    points, possessions = (count[usual].sum() for count in counts)
    if not possessions:
        return rows
    rate = points / possessions
    fact = f"it has {rate:.3g} points a possession, and basketball has about 1"
    if rate < LOWEST_RATE and possessions >= FEWEST_POSSESSIONS:
        raise InputError(
            f"{fact}. If the possessions are seconds, call that column seconds and give pace=. "
            "If they are a running count, give each row's own."
        )
    if rate <= HIGHEST_RATE + 6 / np.sqrt(possessions):
        return rows
    scored = rows.points * rows.possessions / 100
    rounding = rows.possessions / 190  # of a rate given in whole numbers
    if rate > 10 and np.mean((np.abs(scored - scored.round()) <= rounding)[usual]) > 0.98:
        mended("its points are per 100 possessions", "they are turned back into points")
        return replace(rows, points=scored.round())
    raise InputError(
        f"{fact}. Give the points scored within each row: not per 100, nor the game's score. "
        "If the possessions are minutes, call that column minutes and give pace=."
    )


def _with_possible_margins(rows: Stints) -> Stints:
    """A stint's margin is about 1.7 times the root of its possessions."""
    spread = np.sqrt(np.nansum(rows.margin**2) / max(np.nansum(rows.weight), 1))
    if spread > WIDEST_MARGINS and np.nansum(rows.weight) >= FEWEST_POSSESSIONS:
        raise InputError(
            "its margins are too large for its possessions. Give the home side's points less the "
            "away side's within each row: not per 100, nor the game's lead."
        )
    return rows


def _refuse_running_score(points: np.ndarray, game: np.ndarray) -> None:
    steps = np.diff(points[:2000], axis=0)[np.diff(game[:2000]) == 0]
    moves = np.count_nonzero(steps)
    if moves >= 20 and np.count_nonzero(steps < 0) <= 0.02 * moves and points[:2000].max() > SLACK:
        raise InputError(
            "its points only rise through each game, so they are the running score. Give the "
            "points scored within each row: the score at its end less the score at its start."
        )


def with_one_teams_possessions(stints: Stints, one_count: bool, mended: Mended) -> Stints:
    """Halve possessions that count both teams'. `one_count` means the table does not say."""
    pace = np.median(stints.game_weight) if stints.has_games else 0
    halved = replace(stints, possessions=stints.possessions / 2)
    if stints.points is None or stints.margin_only or not stints.points.any():
        return halved if one_count and pace > FASTEST_PACE else stints
    possessions = stints.possessions.sum()
    rate = stints.points.sum() / possessions
    if rate >= HALVED_RATE:
        return stints
    fact = f"{rate:.2f} points a possession" + (f" and {pace:.0f} a team in a game" if pace else "")
    equal = np.array_equal(*stints.possessions.T)
    if equal and (pace > DOUBLED_PACE or _one_team_scores_in_a_possession(stints)):
        if not one_count:
            mended(f"its possessions count both teams ({fact})", "each side is given half")
        return halved
    if one_count:
        raise InputError(
            f"with {fact}, its one column of possessions may count one team's or both. Map it to "
            "total_possessions if both, or else to each side's, such as home_possessions."
        )
    if pace > FASTEST_PACE:
        raise InputError(
            f"it has {fact}, which no game has. Give each side its own possessions only, and each "
            "game an id of its own."
        )
    return stints


def _one_team_scores_in_a_possession(stints: Stints) -> bool:
    """If 1 means one each, both teams often score in it. This tells at any level of play."""
    assert stints.points is not None
    scored = stints.points[stints.weight == 1] > 0
    expected = scored.sum(axis=0).prod() / max(len(scored), 1)
    return expected >= 8 and scored.all(axis=1).sum() < expected / 5


def overlong_games(stints: Stints) -> np.ndarray:
    """Which games hold more possessions than one game can."""
    return (stints.game_weight > LONGEST_GAME) & stints.has_games & (stints.points is not None)
