"""Reading stints from files."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.combine import concat, in_time_order
from bayesrapm.data.games import REST
from bayesrapm.data.lead import in_play_order, lead_from_margins, looks_filtered
from bayesrapm.data.players import merge_players
from bayesrapm.data.scores import SCORES, final_scores
from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.errors import DataWarning, InputError, require_positive, require_type, warn
from bayesrapm.io import college, repeats, scoring
from bayesrapm.io.columns import MissingColumnError, has_column
from bayesrapm.io.counts import has_one_count
from bayesrapm.io.games import complete
from bayesrapm.io.identities import padded_rows, warn_of_namesakes
from bayesrapm.io.layouts import TableLayout
from bayesrapm.io.players import read_players
from bayesrapm.io.possessions import stints_from_offenses
from bayesrapm.io.repeats import refuse_repeated_games
from bayesrapm.io.rows import PLAY_BY_PLAY_ADVICE, TableRows, in_our_names, read_rows
from bayesrapm.io.schedules import mapped_in, parse_schedule, with_listed_scores
from bayesrapm.io.screening import MAX_BAD_SHARE, NO_IMPORTANCE, NO_POSSESSIONS, Screen, list_rows
from bayesrapm.io.tables import Source, opened, source_name
from bayesrapm.io.write import embedded


def read_stints(
    path_or_paths: Source | Iterable[Source],
    *,
    players: Source | None = None,
    columns: Mapping[str, str] | None = None,
    schedule: Source | None = None,
    pace: float | None = None,
    strict: bool = False,
    max_left_out: float = MAX_BAD_SHARE,
) -> Stints:
    """Read stints from files or frames, check them, and put them in time order.

    A stint is a stretch of one game with no substitution. The usual table has a row for each, with
    players' ids in home_1 to home_5 and away_1 to away_5, and with home_possessions,
    away_possessions, home_points and away_points. It is best to have game_id, date, season,
    home_team and away_team too. Other layouts, such as a row for each possession, are recognised by
    their columns.

    Rows that cannot be right are left out with a `DataWarning`, and counted in `left_out`.

    Parameters
    ----------
    path_or_paths
        A CSV, Parquet or Excel file, or a pandas or Polars frame. Give a list for several that hold
        different games, in any order.
    players
        A file or frame with player_id, and any of name, birth_date, draft_year and draft_pick.
        Other columns are kept. A downloaded file needs none, because it carries its own.
    columns
        A dict from the usual name of a column to its name in your table or schedule, such as
        {"game_id": "match"}.
    schedule
        A file or frame that gives each game_id its date, its teams or its final score.
    pace
        A team's possessions per 48 minutes, for tables that have time and no possessions.
    strict
        Whether to refuse a table that would be mended, or lose rows that cannot be right.
    max_left_out
        The largest share of a table's possessions that such rows may hold before it is refused.

    Returns
    -------
    Stints
        What every model's `fit` takes.

    Examples
    --------
    >>> table = br.simulate(teams=4, games=10, random_seed=1).stints.frame
    >>> table.rename(columns={"game_id": "match"}).to_csv("stints.csv", index=False)
    >>> stints = br.read_stints("stints.csv", columns={"game_id": "match"})
    >>> len(stints.games), stints.seasons
    (20, ['2000-01'])
    """
    single = isinstance(path_or_paths, str | os.PathLike) or hasattr(path_or_paths, "columns")
    sources = (
        [cast(Source, path_or_paths)] if single else list(cast(Iterable[Source], path_or_paths))
    )
    if not sources:
        raise InputError("There are no files to read: the list of paths is empty.")
    columns = {} if columns is None else columns
    require_type("columns", columns, Mapping, "a dict of our names to yours")
    if pace is not None:
        require_positive("pace", pace)
    require_positive("max_left_out", max_left_out, or_zero=True)
    games, of_schedule = None, {}
    if schedule is not None:
        with opened(schedule, "schedule") as table:
            of_schedule = mapped_in(table, columns)
            games = parse_schedule(table, of_schedule)
    names = [source_name(source, "stint") for source in sources]
    parts = []
    for source, name in zip(sources, names, strict=True):
        if name.lower().endswith((".json", ".json.gz", ".jsonl")):
            raise InputError(f"{name}: this is JSON, not a table of stints. {PLAY_BY_PLAY_ADVICE}")
        with opened(source, "stint") as table:
            own = {k: v for k, v in columns.items() if k not in of_schedule or has_column(table, v)}
            part = build_stints(table, name, own, games, strict, pace, max_left_out)
        if isinstance(source, str | os.PathLike):
            part = replace(part, sources=(Path(source).name,))
        if players is None and (people := embedded(source, "players")) is not None:
            part = _with_players(part, people)
        if (lacking := embedded(source, "scores")) is not None:
            part = with_listed_scores(part, parse_schedule(lacking, {}), later=True)
        parts.append(part)
    stints = concat(parts, names=names)
    refuse_repeated_games(stints)
    warn_of_namesakes(stints, scheduled=games is not None and "home_team" in games)
    stints = stints if games is None else with_listed_scores(stints, games)
    if players is None:
        return stints
    return replace(_with_players(stints, players), embedded_players=False)


def _with_players(stints: Stints, players: Source) -> Stints:
    if college.has_college_ids(stints):  # whose names came with them, opponents' included
        with opened(players, "players") as table:
            roster = college.with_roster_ids(table)
        known = [stints.players, read_players(roster, stints)]
        return replace(stints, players=merge_players(known, stints.player_ids))
    return replace(stints, players=read_players(players, stints))


# MERGED: From one table, in any layout, to valid stints in time order.
def build_stints(
    table: pd.DataFrame,
    name: str,
    columns: Mapping[str, str],
    schedule: pd.DataFrame | None,
    strict: bool,
    pace: float | None = None,
    max_left_out: float = MAX_BAD_SHARE,
) -> Stints:
    table = _without_total(table)
    if table.empty:
        raise InputError("it is empty: there are no rows.")
    table, layout = in_our_names(table, columns)
    try:
        rows = read_rows(table, layout, schedule, pace)
    except MissingColumnError as error:
        raise InputError(f"{error} The nearest layout is {layout}.") from None
    screen = Screen(name, table.index, strict, max_left_out)
    again, left_out = _counted_before(rows, layout, screen)
    if again.any():
        table = table[~again]
        rows = read_rows(table, layout, schedule, pace)
        screen = replace(screen, row_numbers=table.index)

    raw = scoring.with_possible_rate(replace(rows.unchecked, left_out=left_out), screen.mended)
    faults = rows.faults | {
        "0 or -1 in place of a player": padded_rows(raw),
        "more points than the possessions allow": scoring.too_many_points(raw),
        "too many possessions": scoring.too_many_possessions(raw),
    }
    lead_given = "lead" in table and layout.sides == SIDES and not layout.by_offense
    if layout.by_offense:
        stints = stints_from_offenses(raw, rows.side, rows.clock, screen, faults)
    else:
        raw = replace(raw, lead=cells.numbers(table["lead"]) if lead_given else _lead(raw))
        if layout.sides != SIDES:
            faults["a team that is neither home nor away"] = rows.side < 0
        stints, _ = screen(raw, {NO_POSSESSIONS: raw.weight == 0}, faults)
    stints = _in_games(stints)
    repeats.refuse_mirrored(stints)
    stints = scoring.with_one_teams_possessions(stints, has_one_count(table, layout), screen.mended)
    _warn_of_overlong_games(stints, name)
    return stints if _lead_holds(stints, lead_given) else replace(stints, lead=None)


def _without_total(table: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet's last row may add up the others."""
    label = " ".join(map(str, table.iloc[-1:, :1].to_numpy().ravel()))
    return table[:-1] if re.fullmatch(r"(?i)\s*(grand )?(totals?|sum):?\s*", label) else table


def _counted_before(
    rows: TableRows, layout: TableLayout, screen: Screen
) -> tuple[np.ndarray, dict[str, int]]:
    """The rows that say again what others have said, and how many there are by cause."""
    found = {}
    if layout.sides != SIDES and not layout.by_offense:
        found["the other team's view"] = repeats.second_views(rows.unchecked, rows.side)
    viewed = found.get("the other team's view", np.False_)
    copies = found["a copy"] = repeats.copied_rows(rows.unchecked, rows.side, rows.clock) & ~viewed
    if copies.any():
        where = list_rows(screen.row_numbers[copies])
        screen.mended(f"{copies.sum():,} rows are copies of others ({where})", "they are left out")
    return copies | viewed, {cause: int(n.sum()) for cause, n in found.items() if n.any()}


def _lead(raw: Stints) -> np.ndarray | None:
    if raw.points is None or not raw.has_games:
        return None
    return lead_from_margins(scoring.margins_for_lead(raw), raw.game)


def _in_games(stints: Stints) -> Stints:
    # Among the stints' own columns, given back-to-backs outlast any joining of parts.
    given = {name: stints.games[name].astype("boolean") for name in REST if name in stints.games}
    extra = stints.extra.assign(**{name: flag.array[stints.game] for name, flag in given.items()})
    scores = stints.games.filter(SCORES)
    stints = in_time_order(replace(stints, games=complete(stints.games), extra=extra))
    return replace(stints, scores=final_scores(stints.games.join(scores)))


def _warn_of_overlong_games(stints: Stints, name: str) -> None:
    if (overlong := scoring.overlong_games(stints)).any():
        warn(
            f"{name}: game {stints.games.index[overlong.argmax()]} has "
            f"{stints.game_weight[overlong.argmax()]:,.0f} possessions a team, more than a game "
            "can hold. Give each game once and under an id of its own, or leave game_id out.",
            DataWarning,
        )


def _lead_holds(stints: Stints, given: bool) -> bool:
    if stints.lead is None or not np.isfinite(stints.lead).all():
        return False
    if given:
        return True
    # Rows of importance 0 were counted in the lead before they were dropped.
    if NO_IMPORTANCE not in stints.left_out and looks_filtered(stints.game, stints.weight):
        return False
    return in_play_order(stints.game, stints.lineups, stints.weight, stints.extra)
