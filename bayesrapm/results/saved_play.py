"""Recent play as groups of a result, so that a forecast need not go through every stint again."""

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.appearances import Appearances
from bayesrapm.data.stints import Stints
from bayesrapm.model.recent_play import Logs, RecentPlay

_APPEARANCES = ("player", "game", "side", "share", "started")


def pack_play(play: RecentPlay) -> dict[str, xr.Dataset]:
    played = {name: ("appearance", getattr(play.appearances, name)) for name in _APPEARANCES}
    sums = {
        "player_id": ("known", play.ids.to_numpy(object)),
        "sums": (("known", "sum"), play.latest_sums),
    }
    groups = {"appearances": xr.Dataset(played), "form": xr.Dataset(sums)}
    if logs := play.logs:
        groups["game_logs"] = xr.Dataset(
            {name: ("log", getattr(logs, name)) for name in ("player", "day", "minutes", "game")}
            | {
                "counts": (("log", "count"), logs.counts),
                "name": ("count", np.array(logs.names, object)),
            }
        )
    return groups


def unpack_appearances(idata: xr.DataTree, stints: Stints) -> Appearances:
    if "appearances" not in idata.children:
        return Appearances.of(stints)
    saved = idata.children["appearances"].variables
    return Appearances(
        stints.player_ids, stints.games, *(saved[name].to_numpy() for name in _APPEARANCES)
    )


def unpack_play(idata: xr.DataTree, covariates: list[str], appearances: Appearances) -> RecentPlay:
    form, logs = idata.children["form"].variables, None
    if "game_logs" in idata.children:
        saved = idata.children["game_logs"].variables
        player, day, minutes, counts = (
            saved[n].to_numpy() for n in ("player", "day", "minutes", "counts")
        )
        game = saved["game"].to_numpy() if "game" in saved else np.full(len(day), -1)
        logs = Logs(saved["name"].to_numpy().tolist(), player, day, minutes, counts, game)
    ids = pd.Index(form["player_id"].to_numpy(), dtype="str")
    return RecentPlay(covariates, ids, appearances, logs, form["sums"].to_numpy())
