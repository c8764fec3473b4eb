"""Finding out how an author's term behaves, by trying its code on real stints."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data.cells import locate
from bayesrapm.data.games import day_numbers, teams_by_side
from bayesrapm.data.stints import Stints
from bayesrapm.model.index import Columns, group_sum_matrix, selection_matrix
from bayesrapm.model.seasons import PlayerContext

# Each lineup is tried in this many of its team's stints, or in fewer if that makes too many rows.
_TRIALS, _FEWEST_TRIALS, _MOST_ROWS = 400, 4, 200_000


def is_alike_by_day(evaluate: Callable[[Stints], Columns], stints: Stints) -> bool:
    """Whether each day's stints get the same columns alone as among all the rest."""
    whole, days = evaluate(stints), day_numbers(stints.games["date"])
    matrix = whole.matrix
    for day in np.unique(days):
        alone = evaluate(stints.take_games(days == day))
        gap = alone.matrix_on(whole.labels) - matrix[days[stints.game] == day]
        has_own_labels = (locate(whole.labels, alone.labels) < 0).any()
        if has_own_labels or not np.allclose(gap.data, 0, atol=1e-12):
            return False
    return True


def columns_by_trial(
    evaluate: Callable[[Stints, PlayerContext], Columns],
    stints: Stints,
    teams: pd.Index,
    members: np.ndarray,
) -> Columns:
    """Each lineup's average columns, when it is put into its team's stints against their opponents.

    Part of a lineup is filled up with opponents, and is measured from a lineup of them alone.
    """
    count = int(np.clip(_MOST_ROWS // len(members), _FEWEST_TRIALS, _TRIALS))
    codes, distinct = pd.factorize(teams)
    sampled = np.array([_sample_sides(stints, team, count) for team in distinct])[codes]
    row, side = np.divmod(sampled.ravel(), 2)
    opponents = stints.lineups[row, 1 - side]
    trials = {1.0: members.repeat(count, axis=0)}
    if members.shape[1] < opponents.shape[1]:
        by_lineup = opponents.reshape(len(members), count, -1)
        others = np.roll(by_lineup, count // 2, axis=1).reshape(opponents.shape)
        trials = {1.0: _fill_lineups(trials[1.0], others), -1.0: others}

    # Each trial is played from both sides, so that whatever only favours the hosts cancels.
    sign = np.where(side == 0, 1.0, -1.0) / (2 * count)
    lineup = np.arange(len(members)).repeat(count)
    order = np.argsort(row, kind="stable")
    situations = stints.take_rows(row[order]).blind()
    parts = []
    for weight, trial in trials.items():
        pair = np.sort(np.stack([trial, opponents], axis=1))
        lineups = np.where(side[:, None, None] == 0, pair, pair[:, ::-1])
        placed = replace(situations, player_ids=stints.player_ids, lineups=lineups[order])
        for direction, each in ((1, placed), (-1, _exchange_sides(placed))):
            columns = evaluate(each, PlayerContext(stints.players, {}, 0))
            averaging = group_sum_matrix(lineup, weight * direction * sign)
            parts.append((columns.labels, averaging @ columns.matrix[np.argsort(order)]))
    labels = pd.Index(np.concatenate([each for each, _ in parts])).unique()
    total = sum(m @ selection_matrix(labels.get_indexer(own), len(labels)) for own, m in parts)
    return Columns.of_matrix(labels, total)


def _fill_lineups(members: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whole lineups, made of each row of `members` and some different players from `others`."""
    size = others.shape[1]
    repeated = (others[:, :, None] == members[:, None, :]).any(2)
    # The places that are kept differ from stint to stint, since slots are in order of id.
    turns = (np.arange(size) + np.arange(len(others))[:, None]) % size
    filling = np.take_along_axis(others, np.argsort(repeated * size + turns), 1)
    return np.hstack([members, filling[:, : size - members.shape[1]]])


def _sample_sides(stints: Stints, team: str, count: int) -> np.ndarray:
    """Sides of stints, numbered 2s or 2s + 1, at even steps through the team's possessions."""
    sides = np.flatnonzero((teams_by_side(stints.games) == team).reshape(-1, 2)[stints.game])
    played = np.cumsum(stints.weight[sides // 2])
    return sides[np.searchsorted(played, (np.arange(count) + 0.5) / count * played[-1])]


def _exchange_sides(stints: Stints) -> Stints:
    def other_side(name: object) -> object:
        side, bar, rest = str(name).partition("_")
        return {"home": "away", "away": "home"}.get(side, side) + bar + rest

    def swap_columns(table: pd.DataFrame) -> pd.DataFrame:
        return table.rename(columns={n: other_side(n) for n in table if other_side(n) in table})

    games, extra = swap_columns(stints.games), swap_columns(stints.extra)
    return replace(stints, lineups=stints.lineups[:, ::-1], games=games, extra=extra)
