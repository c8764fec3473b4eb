"""Prior means and variances that the user supplies. They travel as columns of the players table,
so that a result can also give them to players it has not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data.players import with_id_type
from bayesrapm.data.stints import Stints
from bayesrapm.design.roster import locate, pick
from bayesrapm.errors import InputError

type GivenValues = pd.Series | pd.DataFrame | Mapping[int, float] | Mapping[str, float]


def with_given_means(stints: Stints, means: GivenValues, sides: Sequence[str]) -> Stints:
    if not isinstance(means, pd.DataFrame):
        means = pd.DataFrame(dict.fromkeys(sides, _numbers(means, "prior_mean") / len(sides)))
    if not set(sides) <= set(means):
        raise InputError(
            f"prior_mean must be a Series, or a frame with columns {' and '.join(sides)}; "
            f"got columns {list(means)}."
        )
    columns = {f"given {side}": _numbers(means[side], "prior_mean") for side in sides}
    return _joined(stints, pd.DataFrame(columns), "prior_mean")


def with_given_variances(stints: Stints, variances: GivenValues) -> Stints:
    values = _numbers(variances, "prior_variance")
    if (values <= 0).any():
        raise InputError(
            f"prior_variance must be positive; got {values.min()} for player {values.idxmin()}."
        )
    return _joined(stints, values.to_frame("given variance"), "prior_variance")


def without_given(stints: Stints) -> Stints:
    return replace(stints, players=stints.players.filter(regex="^(?!given )"))


def given_means(players: pd.DataFrame, ids: pd.Index, sides: Sequence[str]) -> np.ndarray:
    """Shape (side, player), with 0 for a player who was given none."""
    return np.array([_given(players, ids, f"given {side}", 0) for side in sides])


def given_variances(players: pd.DataFrame, ids: pd.Index, otherwise: float) -> np.ndarray:
    return _given(players, ids, "given variance", otherwise)


def _given(players: pd.DataFrame, ids: pd.Index, column: str, otherwise: float) -> np.ndarray:
    if column not in players:
        return np.full(len(ids), float(otherwise))
    values = pick(players[column].to_numpy(float), locate(players.index, ids), np.nan)
    return np.where(np.isnan(values), otherwise, values)


def _numbers(given: GivenValues, name: str) -> pd.Series:
    if not isinstance(given, pd.Series | Mapping):
        raise InputError(
            f"{name} must be a Series or dict by player_id; got {type(given).__name__}."
        )
    series = pd.Series(given)
    values = pd.to_numeric(series, errors="coerce").astype(float)
    if not np.isfinite(values).all():
        row = np.argmin(np.isfinite(values))
        raise InputError(
            f"{name} must hold numbers; got {series.iloc[row]} for player {series.index[row]}."
        )
    if values.index.has_duplicates:
        raise InputError(f"{name} gives player {values.index[values.index.duplicated()][0]} twice.")
    return values


def _joined(stints: Stints, table: pd.DataFrame, name: str) -> Stints:
    table = with_id_type(table.set_axis(table.index.astype(str)), stints.player_ids)
    if not table.index.isin(stints.player_ids).any():
        raise InputError(
            f"{name} must be indexed by player_id, and none of its ids is in the stints, "
            f"whose ids look like {stints.player_ids[0]}."
        )
    players = stints.players.drop(columns=list(table), errors="ignore").join(table, how="outer")
    return replace(stints, players=players.rename_axis("player_id"))
