"""Games that are yet to be played, as stints. Every term then forecasts them as it does any."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from bayesrapm.data.appearances import Appearances
from bayesrapm.data.fading import day_numbers
from bayesrapm.data.games import FACTS, REST
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.forecasting.calendar import Calendar, season_names, teams_by_side
from bayesrapm.forecasting.pace import expected_pace
from bayesrapm.forecasting.rosters import has_a_team, listed, recent_players
from bayesrapm.forecasting.shares import fill_the_floor, rotations, usual_shares
from bayesrapm.model.index import locate

GAME_MINUTES = 48.0


def expected_stints(
    appearances: Appearances,
    games: pd.DataFrame,
    rosters: pd.DataFrame,
    played: Stints,
    *,
    out: Collection[object] = (),
    mornings: np.ndarray | None = None,
    game_minutes: float = GAME_MINUTES,
) -> Stints:
    """A few blind stints for each game, which give every player his expected possessions.

    Parameters
    ----------
    appearances, played
        The games that have been played. A game reads only those of days before its morning.
    games
        As `Stints.games`. Any further columns become the stints' `extra`.
    rosters
        From `known_rosters`. A team with no row for a game has its recent players.
    out
        The ids of players who play in none of the games.
    mornings
        The date on which each game is forecast; by default its own.
    game_minutes
        The length of a game, by which the rosters' minutes are divided.
    """
    asked = games if mornings is None else games.assign(date=mornings)
    calendar, size = Calendar.of(played.games), played.lineups.shape[2]
    team, day = calendar.teams.get_indexer(teams_by_side(games)), day_numbers(asked["date"])

    dated = games.assign(season=season_names(games, played.games))
    table = listed(rosters, dated)
    if len(unlisted := np.setdiff1d(np.arange(len(team)), table["side"])):
        rows, player = recent_players(appearances, calendar, team[unlisted], day[unlisted // 2])
        side, ids = unlisted[rows], appearances.player_ids[player]
        recent = pd.DataFrame({"side": side, "player_id": ids})
        table = pd.concat([table, recent[~has_a_team(rosters, dated, side, ids)]])
    table = table[~table["player_id"].isin(out) & (table["minutes"] != 0)]
    _require_enough(table["side"].to_numpy(), games, size)
    side, (code, ids) = table["side"].to_numpy(), pd.factorize(table["player_id"], sort=True)
    player = locate(appearances.player_ids, ids)[code]
    missed = appearances.games_missed(player, asked, side // 2, side % 2)
    # Nothing fades once the games run out, so a distant game gets the same minutes as the next.
    usual = usual_shares(appearances, player, calendar.morning_after(day)[side // 2], missed)
    share = fill_the_floor(usual, table["minutes"].to_numpy(float) / game_minutes, side, size)

    # Those who play most are laid first, so that they overlap as starters do.
    order = np.lexsort([code, -share.round(9), side])
    game, part, rows = rotations(share[order], side[order], size)
    possessions = expected_pace(played, calendar, team, day)[game] * part
    facts = games.columns.intersection([*FACTS, "year", *REST])
    return Stints(
        ids.rename("player_id"),
        np.sort(code[order][rows]).astype(np.int32),
        np.column_stack([possessions, possessions]),
        None,
        game.astype(np.int32),
        games[facts],
        games.drop(columns=facts).iloc[game].reset_index(drop=True),
        played.players,
        played.has_home,
    )


def _require_enough(side: np.ndarray, games: pd.DataFrame, size: int) -> None:
    counts = np.bincount(side, minlength=2 * len(games))
    if counts.min() < size:
        short = counts.argmin()
        raise InputError(
            f"{teams_by_side(games)[short]} has {counts[short]} players for game "
            f"{games.index[short // 2]}, and needs {size}. List all who can play in the rosters."
        )
