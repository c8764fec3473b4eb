"""Tables and stints as groups of a result, in types that netCDF can hold."""

import json
from collections.abc import Collection
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.per_stint import RowChoice
from bayesrapm.data.scores import no_scores
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError


def as_dataset(table: pd.DataFrame, dim: str) -> xr.Dataset:
    """The columns along `dim`. Missing text becomes "", and a slash in a name is escaped."""
    return xr.Dataset(
        {quote(str(name), safe=" "): (dim, _plain(column)) for name, column in table.items()},
        attrs={"rows": len(table)},
    )


def as_frame(group: xr.DataTree, rows: np.ndarray | slice = slice(None)) -> pd.DataFrame:
    columns = {unquote(str(name)): group.variables[name].to_numpy() for name in group.data_vars}
    if any(values.shape != (group.attrs["rows"],) for values in columns.values()):
        raise InputError(
            f"Some rows of this result's {group.name} have been selected away. Ask the whole "
            "result, and select from the answer."
        )
    index = pd.RangeIndex(group.attrs["rows"])[rows]
    return pd.DataFrame({name: values[rows] for name, values in columns.items()}, index)


def _plain(column: pd.Series) -> np.ndarray:
    if isinstance(column.dtype, np.dtype) and column.dtype != object:
        return column.to_numpy()
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    # HDF5 ends a string at a NUL.
    return column.astype("str").str.replace("\0", "\ufffd").to_numpy(object, na_value="")


def narrowed(values: np.ndarray) -> np.ndarray:
    """As short integers, if that loses nothing."""
    with np.errstate(invalid="ignore"):
        short = values.astype(np.int16)
    return short if np.array_equal(short, values) else values


def pack_stints(stints: Stints, read: Collection[str]) -> dict[str, xr.Dataset]:
    """The training stints, with only those extra columns that the model read."""
    assert stints.points is not None
    optional = {"lead": stints.lead, "importance": stints.importance}
    arrays = xr.Dataset(
        {
            "player_id": ("appearing", _plain(stints.player_ids.to_series())),
            "lineups": (("stint", "team", "slot"), narrowed(stints.lineups)),
            "possessions": (("stint", "team"), narrowed(stints.possessions)),
            "points": (("stint", "team"), narrowed(stints.points)),
            "game": ("stint", narrowed(stints.game)),
        }
        | {name: ("stint", narrowed(each)) for name, each in optional.items() if each is not None},
        attrs={
            "has_home": int(stints.has_home),
            "has_games": int(stints.has_games),
            "sources": json.dumps(stints.sources),
            "left_out": json.dumps(dict(stints.left_out)),
            "choices": json.dumps(stints.choices),
            "margin_only": int(stints.margin_only),
            "embedded_players": int(stints.embedded_players),
        },
    )
    scores = (
        {"scores": as_dataset(stints.scores.reset_index(), "score")} if len(stints.scores) else {}
    )
    return scores | {
        "stints": arrays,
        "stint_columns": as_dataset(stints.extra[[c for c in stints.extra if c in read]], "stint"),
        "games": as_dataset(stints.games.reset_index(), "game"),
        "players": as_dataset(stints.players.reset_index(), "person"),
    }


def unpack_players(idata: xr.DataTree) -> pd.DataFrame:
    return as_frame(idata.children["players"]).set_index("player_id")


def unpack_stints(idata: xr.DataTree, players: pd.DataFrame) -> Stints:
    arrays = {str(name): values.to_numpy() for name, values in idata["stints"].variables.items()}
    for name in arrays.keys() - {"player_id"}:
        arrays[name] = np.asarray(arrays[name], np.int32 if name in ("lineups", "game") else float)
    attrs = idata["stints"].attrs
    return Stints(
        player_ids=pd.Index(arrays["player_id"], name="player_id"),
        lineups=arrays["lineups"],
        possessions=arrays["possessions"],
        points=arrays["points"],
        game=arrays["game"],
        games=as_frame(idata.children["games"]).set_index("game_id"),
        extra=as_frame(idata.children["stint_columns"]),
        players=players,
        has_home=bool(attrs["has_home"]),
        lead=arrays.get("lead"),
        importance=arrays.get("importance"),
        has_games=bool(attrs["has_games"]),
        sources=tuple(json.loads(attrs.get("sources", "[]"))),
        left_out=json.loads(attrs.get("left_out", "{}")),
        scores=as_frame(idata.children["scores"]).set_index("game_id")
        if "scores" in idata.children
        else no_scores(),
        choices=row_choices(idata) or (),
        margin_only=bool(attrs.get("margin_only")),
        embedded_players=bool(attrs.get("embedded_players")),
    )


def row_choices(idata: xr.DataTree) -> tuple[RowChoice, ...] | None:
    """The stints' filters and weights. In 0.2.0 only the command line recorded them."""
    if recorded := idata["stints"].attrs.get("choices"):
        return tuple(RowChoice(*each) for each in json.loads(recorded))
    if "filter" not in idata.attrs:
        return None
    return tuple(RowChoice(k, idata.attrs[k]) for k in ("filter", "weight") if idata.attrs[k])
