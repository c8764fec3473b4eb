"""Teams and players as a user writes them, turned into those that a fit knows."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.forecasting.calendar import teams_by_side
from bayesrapm.forecasting.rosters import applying
from bayesrapm.io.rosters import NO_ROSTERS, read_rosters
from bayesrapm.io.tables import Source, describe
from bayesrapm.model.index import locate
from bayesrapm.results.names import find, fold, resembling


def known_rosters(source: Source | None, games: pd.DataFrame, played: Stints) -> pd.DataFrame:
    """The rows that apply to these games, with teams and ids as `played` has them."""
    if source is None:
        return NO_ROSTERS.astype({"player_id": played.player_ids.dtype})
    rosters = read_rosters(source)
    try:
        rosters = applying(rosters, games)
        rosters = rosters.assign(
            team=known_teams(rosters["team"], played, new=set(teams_by_side(games))),
            player_id=known_players(rosters["player_id"], played, newcomers=True),
        )
        _require_one_row_each(rosters)
    except InputError as error:
        raise InputError(f"{describe(source, 'rosters')}: {error}") from None
    return rosters


def known_teams(written: pd.Series, played: Stints, new: Collection[str] = ()) -> pd.Series:
    """Case and accents do not matter. A team among the `new` need not have played."""
    teams = pd.Series(teams_by_side(played.games)).dropna().unique().tolist()
    spellings = {fold(team): team for team in [*new, *teams]}
    for team in written.unique():
        if fold(team) not in spellings:
            near = resembling(team, teams) or [t for t in teams if fold(t) in fold(team)][:3]
            hint = f"Did you mean {' or '.join(near)}?" if near else f"Teams look like {teams[0]}."
            raise InputError(f"There is no team {team!r} in this fit. {hint}")
    return written.map({team: spellings[fold(team)] for team in written.unique()})


def known_players(written: pd.Series, played: Stints, newcomers: bool = False) -> pd.Index:
    """Ids for ids or names, of anyone who has played or is in the players table.

    If that table misses players who have played, it cannot tell a slip from one of the `newcomers`.
    """
    fitted, players = played.player_ids, played.players
    everyone = fitted.append(players.index.difference(fitted)).astype(fitted.dtype)
    codes, labels = pd.factorize(written.astype("str"))
    ids, unknown = labels.to_numpy(object, copy=True), locate(everyone, labels) < 0
    if newcomers and (locate(players.index, fitted) < 0).any():
        like_an_id = labels.str.fullmatch(r"\d{1,18}" if fitted.dtype == "int64" else r"\S*\d\S*")
        if len(new := labels[unknown & like_an_id]):
            warn(
                f"{len(new):,} of the listed players are in neither the fit nor a players table: "
                f"{', '.join(new[:5])}. They are forecast as newcomers.",
                DataWarning,
            )
        unknown &= ~like_an_id
    for row in np.flatnonzero(unknown):
        where = "this fit or its players table"
        ids[row] = str(everyone[find(players, everyone, labels[row], where)[0]])
    return pd.Index(ids).astype(fitted.dtype)[codes]


def _require_one_row_each(rosters: pd.DataFrame) -> None:
    distinct = rosters.drop_duplicates()
    # Just after a trade, both teams' lists for a game may have the player.
    keys = distinct.assign(team=distinct["team"].where(distinct["game_id"].notna()))
    twice = keys.duplicated(["player_id", "game_id", "season", "team"])
    if twice.any():
        raise InputError(
            f"row {twice.idxmax()} lists player {distinct['player_id'][twice].iloc[0]} again, with "
            "another team or other minutes. Keep one row, or give each its game_id."
        )
