"""What an author's term adds to a lineup, found by putting the lineup into real stints."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.data.games import teams_by_side
from bayesrapm.data.stints import Stints
from bayesrapm.model.index import selecting, summing
from bayesrapm.model.roster import Records
from bayesrapm.results.own_terms import TRAINING_ROW, SavedTerm

# Each lineup is tried in this many of its team's stints, or in fewer if that makes too many rows.
_SETTINGS, _FEWEST_SETTINGS, _MOST_ROWS = 400, 4, 200_000


def lineup_columns(
    term: SavedTerm, stints: Stints, teams: pd.Index, members: np.ndarray
) -> tuple[pd.Index, sparse.csr_array]:
    """The term's labels, and each lineup's average columns against its team's opponents.

    Part of a lineup is filled up with opponents, and is measured from a lineup of them alone.
    """
    count = int(np.clip(_MOST_ROWS // len(members), _FEWEST_SETTINGS, _SETTINGS))
    codes, distinct = pd.factorize(teams)
    sampled = np.array([_settings(stints, team, count) for team in distinct])[codes]
    row, side = np.divmod(sampled.ravel(), 2)
    opponents, size = stints.lineups[row, 1 - side], stints.lineups.shape[2]
    own = members.repeat(count, axis=0)
    if own.shape[1] == size:
        trials, weights = [own], [1.0]
    else:
        by_lineup = opponents.reshape(len(members), count, size)
        others = np.roll(by_lineup, count // 2, axis=1).reshape(-1, size)
        repeated = (others[:, :, None] == own[:, None, :]).any(2)
        # The places that are kept differ from stint to stint, since slots are in order of id.
        turns = (np.arange(size) + np.arange(len(row))[:, None]) % size
        order = np.argsort(repeated * size + turns)
        filling = np.take_along_axis(others, order, 1)[:, : size - own.shape[1]]
        trials, weights = [np.hstack([own, filling]), others], [1.0, -1.0]

    # Each is played from both sides, so that whatever only favours the hosts cancels.
    sign = np.where(side == 0, 1.0, -1.0) / (2 * count)
    lineup = np.arange(len(members)).repeat(count)
    as_sampled = np.argsort(np.argsort(row, kind="stable"))
    parts = []
    for trial, weight in zip(trials, weights, strict=True):
        pair = np.sort(np.stack([trial, opponents], axis=1))
        placed = _in_settings(stints, row, np.where(side[:, None, None] == 0, pair, pair[:, ::-1]))
        for turned, each in ((1, placed), (-1, _turned_about(placed))):
            columns = term.evaluate(each, Records(stints.players, {}, 0))
            averaging = summing(lineup, weight * turned * sign)
            parts.append((columns.labels, averaging @ columns.matrix[as_sampled]))
    labels = pd.Index(np.concatenate([each for each, _ in parts])).unique()
    return labels, sum(
        values @ selecting(labels.get_indexer(each), len(labels)) for each, values in parts
    )


def _settings(stints: Stints, team: str, count: int) -> np.ndarray:
    """Sides of stints, numbered 2s or 2s + 1, at even steps through the team's possessions."""
    sides = np.flatnonzero((teams_by_side(stints.games) == team).reshape(-1, 2)[stints.game])
    played = np.cumsum(stints.weight[sides // 2])
    return sides[np.searchsorted(played, (np.arange(count) + 0.5) / count * played[-1])]


def _in_settings(stints: Stints, row: np.ndarray, lineups: np.ndarray) -> Stints:
    """These rows in time order, with other lineups."""
    order = np.argsort(row, kind="stable")
    settings = stints.take_rows(row[order]).blind()
    extra = settings.extra.drop(columns=TRAINING_ROW)
    return replace(settings, player_ids=stints.player_ids, lineups=lineups[order], extra=extra)


def _turned_about(stints: Stints) -> Stints:
    def other_side(name: object) -> object:
        side, bar, rest = str(name).partition("_")
        return {"home": "away", "away": "home"}.get(side, side) + bar + rest

    def turned(table: pd.DataFrame) -> pd.DataFrame:
        return table.rename(columns={n: other_side(n) for n in table if other_side(n) in table})

    return replace(
        stints,
        lineups=stints.lineups[:, ::-1],
        games=turned(stints.games),
        extra=turned(stints.extra),
    )
