"""Finding rows and tables that cannot be right, and telling the user about them.

Points and possessions are checked against what a game of basketball can hold. Professionals score
about 1.1 points a possession, on 65 to 105 possessions a team. 3x3 scores about 0.55 on 35, and
children as little as 0.25 on 50.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from bayesrapm.data.lead import LONGEST_GAME
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn

# Each cause for leaving rows out, with a boolean for each row.
type Faults = dict[str, np.ndarray]

NO_POSSESSIONS = "no possessions"
NO_PLAYERS = "no players"
NO_IMPORTANCE = "importance 0"
REPEATED_PLAYER = "a repeated player"
MAX_BAD_SHARE = 0.05
ROWS_SHOWN = 5

LOWEST_RATE, HIGHEST_RATE = 0.12, 1.6  # points per possession, over a table
# Counting both teams' possessions halves the rate and doubles the pace.
HALVED_RATE, DOUBLED_PACE, FASTEST_PACE = 0.72, 100, 125
WIDEST_MARGINS = 4  # times the root of the possessions, where about 1.7 is usual
FEWEST_POSSESSIONS = 200  # to judge a table by
# In one row. The slack is for estimated possessions and for free throws that take none.
MOST_PER_POSSESSION, SLACK = 4, 15


@dataclass(frozen=True)
class Screen:
    """Leaves rows out of one table, and tells the user once."""

    name: str
    row_numbers: pd.Index
    strict: bool
    max_left_out: float

    def report_mend(self, fault: str, mend: str) -> None:
        """Warn of a fault that has only one reading, or refuse it if reading is strict."""
        if self.strict:
            raise InputError(f"{fault}. Without strict reading, {mend}.")
        warn(f"{self.name}: {fault}, so {mend}.", DataWarning)

    def list_rows(self, found: np.ndarray) -> str:
        rows = self.row_numbers[found]
        listed = ", ".join(map(str, rows[:ROWS_SHOWN])) + (
            ", ..." if rows[ROWS_SHOWN:].size else ""
        )
        return f"rows {listed}" if len(rows) > 1 else f"row {listed}"

    def keep_usable(self, raw: Stints, gaps: Faults, faults: Faults) -> tuple[Stints, np.ndarray]:
        """Return the usable rows and their positions.

        `gaps` are normal in the table's layout, and go unreported. `faults` add to the usual ones.
        """
        if raw.importance is not None:
            gaps = gaps | {NO_IMPORTANCE: raw.importance == 0}
        keep = np.ones(len(raw), dtype=bool)
        left_out = {}
        for cause, found in (_find_faults(raw, gaps) | faults).items():
            if (found := found & keep).any():  # a row counts under the first cause that applies
                left_out[cause] = found
                keep &= ~found

        impossible = {cause: found for cause, found in left_out.items() if cause not in gaps}
        if impossible:
            self._refuse_too_many(raw, impossible)
        if not keep.any():
            raise InputError(f"no row can be used: {self._describe(raw, left_out)}.")
        # A few rows without players are normal, but the user should hear of many.
        if NO_PLAYERS in left_out and _share(raw, left_out[NO_PLAYERS]) > MAX_BAD_SHARE:
            impossible[NO_PLAYERS] = left_out[NO_PLAYERS]
        if impossible:
            count = f"{np.sum(list(impossible.values())):,} of {len(raw):,} rows"
            warn(f"{self.name}: left out {count}: {self._describe(raw, impossible)}.", DataWarning)

        kept = np.flatnonzero(keep)
        usable = raw.take_rows(kept) if left_out else raw
        return replace(usable, left_out={**raw.left_out, **count_rows(left_out)}), kept

    def _refuse_too_many(self, raw: Stints, impossible: Faults) -> None:
        details = self._describe(raw, impossible)
        if self.strict:
            raise InputError(f"strict reading allows no row that cannot be right; found {details}.")
        share = _share(raw, np.any(list(impossible.values()), axis=0))
        if share > self.max_left_out:
            raise InputError(
                f"rows that cannot be right may hold up to {self.max_left_out:.0%} of the "
                f"possessions; these hold {share:.1%}: {details}. To fit the other rows, raise "
                "max_left_out= or --max-left-out."
            )

    def _describe(self, raw: Stints, faults: Faults) -> str:
        clauses = []
        for cause, found in faults.items():
            where = self.list_rows(found)
            if cause == REPEATED_PLAYER:
                players = np.sort(raw.lineups[found].reshape(found.sum(), -1))
                commonest = np.bincount(players[:, 1:][np.diff(players) == 0]).argmax()
                where += f": player {raw.player_ids[commonest]}; namesakes need ids of their own"
            clauses.append(f"{found.sum():,} with {cause} ({where})")
        return "; ".join(clauses)


def count_rows(faults: Faults) -> dict[str, int]:
    return {cause: int(found.sum()) for cause, found in faults.items() if found.any()}


def _share(raw: Stints, found: np.ndarray) -> float:
    """Return these rows' share of all possessions. A row whose own are unknown is average."""
    size = np.abs(raw.possessions).sum(axis=1)
    known = np.isfinite(size) & ~too_many_possessions(raw)
    size[~known] = size[known].mean() if known.any() else 1
    return size[found].sum() / size.sum() if size.any() else 0


# Checks on each row


def _find_faults(raw: Stints, gaps: Faults) -> Faults:
    counts = [*raw.possessions.T, *([] if raw.points is None else raw.points.T)]
    if raw.importance is not None:
        counts.append(raw.importance)
    missing, repeated = find_broken_lineups(raw.lineups)
    return {
        "negative counts": np.any([count < 0 for count in counts], axis=0),
        **gaps,
        "a missing player": missing,
        REPEATED_PLAYER: repeated,
        "missing counts": ~np.all([np.isfinite(count) for count in counts], axis=0),
        "no game_id": raw.game < 0,
    }


def find_broken_lineups(lineups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Find the rows that lack a player, and those that have one twice."""
    players = lineups.reshape(len(lineups), -1).T.copy()
    return players.min(axis=0) < 0, np.any([a == b for a, b in combinations(players, 2)], axis=0)


def too_many_points(rows: Stints) -> np.ndarray:
    if rows.points is None:
        return np.zeros(len(rows), dtype=bool)
    excess = rows.points > MOST_PER_POSSESSION * rows.possessions + SLACK
    return excess[:, 0] | excess[:, 1]


def too_many_possessions(rows: Stints) -> np.ndarray:
    """Find the rows where a side has the ball for most of a game or more, and hardly scores."""
    found = np.zeros(len(rows), dtype=bool)
    long = np.unique(np.flatnonzero(rows.possessions.ravel() > 40) // 2)
    if rows.points is not None and len(long) and rows.points.any():
        own, points = rows.possessions[long], rows.points[long]
        lopsided = (own > 3 * own[:, ::-1]) | (own > LONGEST_GAME)
        found[long] = ((own > 40) & lopsided & (points < LOWEST_RATE * own)).any(axis=1)
    return found


def scoreboard_margins(rows: Stints) -> np.ndarray:
    """Return each row's margin as the scoreboard saw it, with 0 for a blank or mistyped cell.

    A glitch in a score that is taken back later (+52, then -50) is counted with its correction.
    """
    assert rows.points is not None
    margin = rows.margin
    slips = too_many_points(rows)
    if slips.any():
        slips &= ~np.isin(rows.game, rows.game[(rows.points < 0).any(axis=1)])
    return np.where(slips | ~(np.abs(margin) < LONGEST_GAME), 0, margin)


# Checks on a whole table


def check_scoring_rate(rows: Stints, screen: Screen) -> Stints:
    """Refuse a table whose points cannot go with its possessions, or mend points per 100."""
    if rows.points is None or not rows.points.any():
        return rows
    if rows.margin_only:
        _refuse_wide_margins(rows)
        return rows
    _refuse_running_score(rows.points[:2000], rows.game[:2000])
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
        screen.report_mend("its points are per 100 possessions", "they are turned back into points")
        return replace(rows, points=scored.round())
    raise InputError(
        f"{fact}. Give the points scored within each row: not per 100, nor the game's score. "
        "If the possessions are minutes, call that column minutes and give pace=."
    )


def _refuse_wide_margins(rows: Stints) -> None:
    possessions = np.nansum(rows.weight)
    spread = np.sqrt(np.nansum(rows.margin**2) / max(possessions, 1))
    if spread > WIDEST_MARGINS and possessions >= FEWEST_POSSESSIONS:
        raise InputError(
            "its margins are too large for its possessions. Give the home side's points less the "
            "away side's within each row: not per 100, nor the game's lead."
        )


def _refuse_running_score(points: np.ndarray, game: np.ndarray) -> None:
    steps = np.diff(points, axis=0)[np.diff(game) == 0]
    moves = np.count_nonzero(steps)
    if moves >= 20 and np.count_nonzero(steps < 0) <= 0.02 * moves and points.max() > SLACK:
        raise InputError(
            "its points only rise through each game, so they are the running score. Give the "
            "points scored within each row: the score at its end less the score at its start."
        )


def check_pace(stints: Stints, one_count: bool, screen: Screen) -> Stints:
    """Halve possessions that count both teams'. With `one_count`, the table does not say whose."""
    pace = np.median(stints.game_weight) if stints.has_games else 0
    halved = replace(stints, possessions=stints.possessions / 2)
    if stints.points is None or stints.margin_only or not stints.points.any():
        return halved if one_count and pace > FASTEST_PACE else stints
    rate = stints.points.sum() / stints.possessions.sum()
    if rate >= HALVED_RATE:
        return stints
    fact = f"{rate:.2f} points a possession" + (f" and {pace:.0f} a team in a game" if pace else "")
    # If a count of 1 means one each, both teams often score in it. This tells at any level of play.
    scored = stints.points[stints.weight == 1] > 0
    both_by_chance = scored.sum(axis=0).prod() / max(len(scored), 1)
    only_one_scores = both_by_chance >= 8 and scored.all(axis=1).sum() < both_by_chance / 5
    if np.array_equal(*stints.possessions.T) and (pace > DOUBLED_PACE or only_one_scores):
        if not one_count:
            fault = f"its possessions count both teams ({fact})"
            screen.report_mend(fault, "each side is given half")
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


def warn_of_overlong_games(stints: Stints, name: str) -> None:
    overlong = stints.game_weight > LONGEST_GAME
    if overlong.any() and stints.has_games and stints.points is not None:
        warn(
            f"{name}: game {stints.games.index[overlong.argmax()]} has "
            f"{stints.game_weight[overlong.argmax()]:,.0f} possessions a team, more than a game "
            "can hold. Give each game once and under an id of its own, or leave game_id out.",
            DataWarning,
        )
