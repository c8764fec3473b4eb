"""What a result was fitted to, as its groups: the stints, the players and their recent play."""

import json
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.appearances import Appearances
from bayesrapm.data.choices import RowChoice
from bayesrapm.data.games import empty_scores
from bayesrapm.data.stints import Stints
from bayesrapm.datasets import Groups, as_dataset, as_frame, plain_values
from bayesrapm.model.recent_play import Logs, RecentPlay

_APPEARANCES = ("player", "game", "side", "share", "started")
_LOGS = ("player", "day", "minutes", "game")


def pack_stints(stints: Stints, read: Collection[str]) -> dict[str, xr.Dataset]:
    """The training stints, with only those further columns that the model `read`."""
    assert stints.points is not None
    optional = {"lead": stints.lead, "importance": stints.importance}
    arrays = {
        "player_id": ("appearing", plain_values(stints.player_ids.to_series())),
        "lineups": (("stint", "team", "slot"), _narrow(stints.lineups)),
        "possessions": (("stint", "team"), _narrow(stints.possessions)),
        "points": (("stint", "team"), _narrow(stints.points)),
        "game": ("stint", _narrow(stints.game)),
    } | {name: ("stint", _narrow(each)) for name, each in optional.items() if each is not None}
    attrs = {
        "has_home": int(stints.has_home),
        "has_games": int(stints.has_games),
        "sources": json.dumps(stints.sources),
        "left_out": json.dumps(dict(stints.left_out)),
        "choices": json.dumps(stints.choices),
        "margin_only": int(stints.margin_only),
        "embedded_players": int(stints.embedded_players),
    }
    groups = {
        "stints": xr.Dataset(arrays, attrs=attrs),
        "stint_columns": as_dataset(stints.extra[[c for c in stints.extra if c in read]], "stint"),
        "games": as_dataset(stints.games.reset_index(), "game"),
        "players": as_dataset(stints.players.reset_index(), "person"),
    }
    if len(stints.scores):
        groups["scores"] = as_dataset(stints.scores.reset_index(), "score")
    return groups


def _narrow(values: np.ndarray) -> np.ndarray:
    """The values as short integers, if that loses nothing."""
    with np.errstate(invalid="ignore"):
        short = values.astype(np.int16)
    return short if np.array_equal(short, values) else values


def unpack_stints(groups: Groups, players: pd.DataFrame, choices: tuple[RowChoice, ...]) -> Stints:
    attrs = groups["stints"].attrs
    arrays = {str(name): each.to_numpy() for name, each in groups["stints"].variables.items()}
    for name in arrays.keys() - {"player_id"}:
        arrays[name] = np.asarray(arrays[name], np.int32 if name in ("lineups", "game") else float)
    scores = as_frame(groups, "scores", index="game_id") if "scores" in groups else None
    return Stints(
        player_ids=pd.Index(arrays["player_id"], name="player_id"),
        lineups=arrays["lineups"],
        possessions=arrays["possessions"],
        points=arrays["points"],
        game=arrays["game"],
        games=as_frame(groups, "games", index="game_id"),
        extra=as_frame(groups, "stint_columns"),
        players=players,
        has_home=bool(attrs["has_home"]),
        lead=arrays.get("lead"),
        importance=arrays.get("importance"),
        has_games=bool(attrs["has_games"]),
        sources=tuple(json.loads(attrs.get("sources", "[]"))),
        left_out=json.loads(attrs.get("left_out", "{}")),
        scores=empty_scores() if scores is None else scores,
        choices=choices,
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


def pack_play(play: RecentPlay) -> dict[str, xr.Dataset]:
    """Recent play, with each player's latest sums so that a forecast need not reread games."""
    played = {name: ("appearance", getattr(play.appearances, name)) for name in _APPEARANCES}
    sums = {
        "player_id": ("known", play.ids.to_numpy(object)),
        "sums": (("known", "sum"), play.latest_sums),
    }
    groups = {"appearances": xr.Dataset(played), "form": xr.Dataset(sums)}
    if logs := play.logs:
        arrays: dict[str, Any] = {name: ("log", getattr(logs, name)) for name in _LOGS}
        arrays["counts"] = ("log", "count"), logs.counts
        arrays["name"] = "count", np.array(logs.names, object)
        groups["game_logs"] = xr.Dataset(arrays)
    return groups


def unpack_play(groups: Groups, stints: Stints) -> RecentPlay:
    played = (groups["appearances"].variables[name].to_numpy() for name in _APPEARANCES)
    appearances, logs = Appearances(stints.player_ids, stints.games, *played), None
    if "game_logs" in groups:
        saved = {str(name): each.to_numpy() for name, each in groups["game_logs"].variables.items()}
        saved.setdefault("game", np.full(len(saved["day"]), -1))
        logs = Logs(saved["name"].tolist(), counts=saved["counts"], **{n: saved[n] for n in _LOGS})
    form = groups["form"].variables
    ids = pd.Index(form["player_id"].to_numpy(), dtype="str")
    return RecentPlay(ids, appearances, logs, form["sums"].to_numpy())
