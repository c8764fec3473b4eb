"""Tables whose rows each belong to one team: to its offense, or to it against an opponent.

A row's side says whether that team is at home. With it, the home team can be put first, and the
two offenses' rows can be merged into stints that hold both.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.games import TEAMS
from bayesrapm.data.lead import lead_from_margins
from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.data.tallies import TALLIES
from bayesrapm.errors import InputError
from bayesrapm.io import checks
from bayesrapm.io.checks import FEWEST_POSSESSIONS, NO_PLAYERS, NO_POSSESSIONS, Faults, Screen
from bayesrapm.io.columns import TableLayout, require_columns
from bayesrapm.io.games import (
    AWAY,
    HOME,
    NEITHER,
    NEUTRAL,
    TEAM_IDS,
    read_game_fact,
    read_sides,
    relabel_nba_seasons,
)

# A team's own row is read like an offense's, to find its side.
AS_OFFENSE = {"team": "offense_team", "opponent": "defense_team", "location": "offense_is_home"}
OFFENSE_ADVICE = (
    "Home and away lineups are not offense and defense: call them home_1..5 and away_1..5, and "
    "say who has the ball with offense_team or offense_is_home."
)
# In play order, most rows hand the ball to the same five opponents. With a pair of rows per
# stint, half do. In a shuffled table, or one sorted by team, hardly any do.
MIN_HANDOVERS = 0.25


def put_home_first(
    rows: Stints, table: pd.DataFrame, layout: TableLayout
) -> tuple[Stints, np.ndarray]:
    """Exchange the two teams in the away team's rows, and return each row's side as well."""
    lineups_in_place = layout.prefixes == SIDES
    if lineups_in_place and not layout.by_offense:
        return rows, np.full(len(rows), HOME)
    if not layout.by_offense:
        table = table.filter(AS_OFFENSE).rename(columns=AS_OFFENSE)
    if lineups_in_place and "offense_is_home" not in table:
        require_columns(table, ["offense_team"])
        if rows.games.filter(["home_team", "home_team_id"]).empty:
            advice = " Give it there or in a schedule, or add offense_is_home."
            require_columns(table, ["home_team"], advice)
    rows, side = _find_sides(rows, table)
    order = np.arange(2 * len(rows)) ^ (side == AWAY).repeat(2)

    def exchange(values: np.ndarray) -> np.ndarray:
        return values.reshape(len(order), -1).take(order, axis=0).reshape(values.shape)

    return replace(
        rows,
        lineups=rows.lineups if lineups_in_place else exchange(rows.lineups),
        possessions=exchange(rows.possessions),
        points=None if rows.points is None else exchange(rows.points),
    ), side


def _find_sides(rows: Stints, table: pd.DataFrame) -> tuple[Stints, np.ndarray]:
    """Find each row's side, and add what that shows of the games' teams and sites."""
    games = rows.games
    side = _stated_sides(rows, table)
    has_home = rows.has_home and side is not None
    if side is None:
        side = _arbitrary_sides(rows, table)
    elif (neutral := side == NEUTRAL).any():
        side = np.where(neutral, _arbitrary_sides(rows, table), side)
        games = games.assign(neutral=np.isin(np.arange(len(games)), rows.game[neutral]))

    def team_in(column: str, own: np.ndarray) -> pd.Series:
        return read_game_fact(table[column][own], rows.game[own], games.index)

    for index, name in enumerate(TEAMS):
        is_known = name in games or TEAM_IDS[index] in games
        if rows.has_games and "offense_team" in table and not is_known:
            team = team_in("offense_team", side == index)
            if "defense_team" in table and team.isna().any():  # the table is one team's own
                team = team.fillna(team_in("defense_team", side == 1 - index))
            games = games.assign(**{name: team})
    return replace(rows, games=games, has_home=has_home), side


def _stated_sides(rows: Stints, table: pd.DataFrame) -> np.ndarray | None:
    """Read sides from a flag or from the teams. Return None if nothing says who was at home."""
    games = rows.games
    if "offense_is_home" in table:
        return read_sides(table["offense_is_home"])
    if "offense_team" not in table or not {"home_team", "home_team_id"} & set(games.columns):
        return None
    team, teams = cells.labels(table["offense_team"])

    def is_team(side: str) -> np.ndarray:
        names = games.columns.intersection([f"{side}_team", f"{side}_team_id"])
        matches = [teams.get_indexer(games[name])[rows.game] == team for name in names]
        return np.any(matches, axis=0) & (team >= 0)

    home, away = map(is_team, SIDES)
    if not {"away_team", "away_team_id"} & set(games.columns):
        # Whoever else has the ball is away, in a game whose home team we can recognise.
        away = np.isin(rows.game, rows.game[home]) & (team >= 0)
    return np.select([home, away], [HOME, AWAY], NEITHER)


def _arbitrary_sides(rows: Stints, table: pd.DataFrame) -> np.ndarray:
    """Where nobody is at home, choose sides that keep each team on one for a whole game."""
    if not rows.has_games:
        return (rows.lineups[:, 0, -1] > rows.lineups[:, 1, -1]).astype(int)
    if "offense_team" in table:  # the team with the lower id comes first
        team, teams = cells.identifiers(table["offense_team"])
        lowest = np.full(rows.game.max() + 2, len(teams), dtype=team.dtype)
        np.minimum.at(lowest, rows.game[team >= 0], team[team >= 0])
        return np.where(team < 0, NEITHER, team != lowest[rows.game])
    side = np.full(len(rows), NEITHER)
    whole = ~np.logical_or(*checks.find_broken_lineups(rows.lineups)) & (rows.game >= 0)
    if whole.any():
        side[whole] = _sides_from_players(rows.lineups[whole], rows.game[whole], rows.games.index)
    return side


def _sides_from_players(lineups: np.ndarray, game: np.ndarray, game_ids: pd.Index) -> np.ndarray:
    """Find sides when no team is named, by splitting each game's players into two camps.

    Each player of a game has two nodes, "with" and "against". A row links the offense's "with"
    and the defense's "against" nodes, and likewise the reverse. That leaves two components a game.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    appearance = game.astype(np.int64)[:, None, None] * (lineups.max() + 1) + lineups
    player = pd.factorize(appearance.ravel(), sort=True)[0].reshape(lineups.shape)
    nodes = (2 * player + np.arange(2)[:, None]).reshape(len(game), -1)
    nodes = np.concatenate([nodes, nodes ^ 1])
    links = np.repeat(nodes[:, 0], nodes.shape[1]), nodes.ravel()
    graph = coo_array((np.ones(nodes.size, dtype=bool), links), shape=(nodes.max() + 1,) * 2)
    offense, defense = connected_components(graph, directed=False)[1][nodes[:, 0]].reshape(2, -1)
    if (mixed := offense == defense).any():
        raise InputError(
            f"in game {game_ids[game[mixed.argmax()]]} a player is on both teams, so the sides "
            "cannot be told apart. Add an offense_team or offense_is_home column."
        )
    return (offense > defense).astype(int)


def merge_offenses(
    raw: Stints, side: np.ndarray, clock: np.ndarray | None, screen: Screen, faults: Faults
) -> Stints:
    """Check and merge rows that have the home team first, and counts only on their own `side`."""
    if raw.points is not None and raw.has_games:
        margin = checks.scoreboard_margins(raw) * (side >= 0)
        raw = replace(raw, lead=lead_from_margins(margin, raw.game, _play_order(raw, clock)))
    # A free throw outside any possession still counts towards the score of its stint.
    scoreless = True if raw.points is None else ~(raw.points[:, 0] + raw.points[:, 1] > 0)
    gaps = {
        NO_POSSESSIONS: (raw.weight == 0) & scoreless,
        NO_PLAYERS: (raw.lineups[:, 0, -1] < 0) | (raw.lineups[:, 1, -1] < 0),
    }
    neither = {"an offense that is neither the home nor the away team": side < 0}
    rows, kept = screen.keep_usable(raw, gaps, faults | neither)
    # Only now, when a row of totals no longer passes for a game.
    rows = replace(rows, games=relabel_nba_seasons(rows.games))
    _require_both_offenses(rows)
    stints = _merge_runs(rows, side[kept], None if clock is None else clock[kept])

    idle = stints.weight == 0
    if idle.all():
        raise InputError("no row has any possessions.")
    if not idle.any():
        return stints
    count = stints.left_out.get(NO_POSSESSIONS, 0) + int(idle.sum())
    stints = replace(stints, left_out={**stints.left_out, NO_POSSESSIONS: count})
    return stints.take_rows(np.flatnonzero(~idle))


def _require_both_offenses(rows: Stints) -> None:
    """Refuse lineups that do not change places when the ball changes hands."""
    if rows.points is None or rows.possessions.sum() < FEWEST_POSSESSIONS:
        return
    first = rows.lineups[:5000]
    if np.mean((first[1:, 0] == first[:-1, 1]).all(axis=1)) > 0.25:
        raise InputError(f"the same players are the offense whoever has the ball. {OFFENSE_ADVICE}")
    home, away = (np.bincount(rows.game, own) for own in rows.possessions.T)
    if np.minimum(home, away).sum() < 0.1 * (home + away).sum():
        raise InputError(
            f"only one team in each game has the ball, and both must. {OFFENSE_ADVICE}"
        )


def _merge_runs(rows: Stints, side: np.ndarray, clock: np.ndarray | None) -> Stints:
    """Make a stint of each run of the same players, or of each matchup if the order is unknown."""
    shared = [rows.game, *_periods(rows)]
    if rows.importance is not None:
        shared.append(pd.factorize(rows.importance)[0].astype(np.int32))
    matchups = np.column_stack([*shared, rows.lineups.reshape(len(rows), -1)])
    # As one opaque value each, whole rows can be compared and sorted.
    matchup = matchups.view(f"V{matchups[0].nbytes}").ravel()

    order = _play_order(rows, clock)
    begins = _begins_run(matchup[order])
    handovers = np.sum(~begins[1:] & (np.diff(side[order]) != 0))
    in_play_order = clock is not None or handovers >= MIN_HANDOVERS * len(rows)
    if not in_play_order:
        _, first_row, group = np.unique(matchup, return_index=True, return_inverse=True)
        order = first_row[group].argsort(kind="stable")
        begins = _begins_run(matchup[order])
    stint = np.empty_like(order)
    stint[order] = np.cumsum(begins) - 1
    stints = rows.take_rows(order[begins])

    def total(counts: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(stint, one_side) for one_side in counts.T])

    return replace(
        stints,
        possessions=total(rows.possessions),
        points=None if rows.points is None else total(rows.points),
        extra=_merge_extra(rows, stints.extra, stint, side),
        lead=stints.lead if in_play_order else None,
    )


def _begins_run(values: np.ndarray) -> np.ndarray:
    return np.append(True, values[1:] != values[:-1])


def _play_order(rows: Stints, clock: np.ndarray | None) -> np.ndarray:
    """Order the rows by game, and within it by the clock or else as they came."""
    if clock is None:
        return rows.game.argsort(kind="stable")
    return np.lexsort([clock, *_periods(rows), rows.game])


def _periods(rows: Stints) -> list[np.ndarray]:
    """Return the periods as a key to sort by, or no keys if the table has none."""
    if "period" not in rows.extra:
        return []
    period = rows.extra["period"]
    if period.hasnans:
        period = period.groupby(rows.game).ffill().bfill()
    return [pd.factorize(period, sort=True)[0].astype(np.int32)]


def _merge_extra(
    rows: Stints, first: pd.DataFrame, stint: np.ndarray, side: np.ndarray
) -> pd.DataFrame:
    """Add up each side's tallies, and keep the other columns that hold for a whole stint."""
    tallies = [name for name in first.select_dtypes("number") if name.lower() in TALLIES]
    steady = [
        name
        for name in first.columns.drop(tallies)
        if first[name].array.take(stint).equals(rows.extra[name].array)
    ]
    extra = first[steady]
    for index, side_name in enumerate(SIDES):
        for name in tallies:
            # The one tally in an offense's row that belongs to the defense.
            own = (side != index) if name.lower() == "dreb" else (side == index)
            total = np.bincount(stint, np.where(own, cells.numbers(rows.extra[name]), 0))
            whole = first[name].dtype.kind in "iu" and np.isfinite(total).all()
            extra[f"{side_name}_{name.lower()}"] = total.astype(np.int64) if whole else total
    # Two rows for a whole stint may each give its length, which must not be added up.
    if "seconds" in first.select_dtypes("number") and rows.possessions.max() <= 1:
        return extra.assign(seconds=rows.extra["seconds"].groupby(stint).sum().array)
    return extra
