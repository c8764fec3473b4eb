"""Reading stints: from tables in any layout to valid stints in time order."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.combine import concat, sort_stints
from bayesrapm.data.games import REST, SCORES, final_scores
from bayesrapm.data.lead import in_play_order, lead_from_margins, looks_filtered
from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.errors import InputError, require_positive, require_type
from bayesrapm.io import checks, duplicates
from bayesrapm.io.checks import MAX_BAD_SHARE, NO_IMPORTANCE, NO_POSSESSIONS, Faults, Screen
from bayesrapm.io.columns import GAME, MissingColumnError, has_column
from bayesrapm.io.games import complete_games
from bayesrapm.io.players import add_players
from bayesrapm.io.possessions import merge_offenses
from bayesrapm.io.rows import PLAY_BY_PLAY_ADVICE, TableRows, apply_layout, has_one_count, read_rows
from bayesrapm.io.schedules import add_listed_scores, parse_schedule
from bayesrapm.io.tables import Source, open_table, read_embedded, source_name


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
    given: Any = [path_or_paths] if single else path_or_paths
    sources = list(given)
    if not sources:
        raise InputError("There are no files to read: the list of paths is empty.")
    columns = {} if columns is None else columns
    require_type("columns", columns, Mapping, "a dict of our names to yours")
    if pace is not None:
        require_positive("pace", pace)
    require_positive("max_left_out", max_left_out, or_zero=True)

    games = None
    of_schedule = {}  # the part of the mapping that names the schedule's columns
    if schedule is not None:
        with open_table(schedule, "schedule") as table:
            of_schedule = {k: v for k, v in columns.items() if k in GAME and has_column(table, v)}
            games = parse_schedule(table, of_schedule)

    names = [source_name(source, "stint") for source in sources]
    parts = []
    for source, name in zip(sources, names, strict=True):
        if name.lower().endswith((".json", ".json.gz", ".jsonl")):
            raise InputError(f"{name}: this is JSON, not a table of stints. {PLAY_BY_PLAY_ADVICE}")
        with open_table(source, "stint") as table:
            own = {k: v for k, v in columns.items() if k not in of_schedule or has_column(table, v)}
            part = build_stints(table, name, own, games, strict, pace, max_left_out)
        if isinstance(source, str | os.PathLike):
            part = replace(part, sources=(Path(source).name,))
            if players is None and (people := read_embedded(source, "players")) is not None:
                part = add_players(part, people)
            if (lacking := read_embedded(source, "scores")) is not None:
                part = add_listed_scores(part, parse_schedule(lacking, {}), later=True)
        parts.append(part)

    stints = concat(parts, names=names)
    duplicates.refuse_repeated_games(stints)
    duplicates.warn_of_namesakes(stints, scheduled=games is not None and "home_team" in games)
    if games is not None:
        stints = add_listed_scores(stints, games)
    if players is not None:
        stints = replace(add_players(stints, players), embedded_players=False)
    return stints


def build_stints(
    table: pd.DataFrame,
    name: str,
    columns: Mapping[str, str],
    schedule: pd.DataFrame | None,
    strict: bool = False,
    pace: float | None = None,
    max_left_out: float = MAX_BAD_SHARE,
) -> Stints:
    """Turn one table into stints. Warnings call it by `name`."""
    last_label = " ".join(map(str, table.iloc[-1:, :1].to_numpy().ravel()))
    if re.fullmatch(r"(?i)\s*(grand )?(totals?|sum):?\s*", last_label):  # as in a spreadsheet
        table = table[:-1]
    if table.empty:
        raise InputError("it is empty: there are no rows.")
    table, layout = apply_layout(table, columns)
    try:
        rows = read_rows(table, layout, schedule, pace)
    except MissingColumnError as error:
        raise InputError(f"{error} The nearest layout is {layout}.") from None

    screen = Screen(name, table.index, strict, max_left_out)
    by_team = layout.prefixes != SIDES and not layout.by_offense
    repeats = _find_repeats(rows, by_team, screen)
    if (repeated := np.any(list(repeats.values()), axis=0)).any():
        table = table[~repeated]
        rows = read_rows(table, layout, schedule, pace)
        screen = replace(screen, row_numbers=table.index)

    raw = replace(rows.unchecked, left_out=checks.count_rows(repeats))
    raw = checks.check_scoring_rate(raw, screen)
    faults = rows.faults | {
        "0 or -1 in place of a player": duplicates.find_padded_rows(raw),
        "more points than the possessions allow": checks.too_many_points(raw),
        "too many possessions": checks.too_many_possessions(raw),
    }
    if by_team:
        faults["a team that is neither home nor away"] = rows.side < 0
    lead_given = "lead" in table and not by_team and not layout.by_offense
    if layout.by_offense:
        stints = merge_offenses(raw, rows.side, rows.clock, screen, faults)
    else:
        raw = replace(raw, lead=cells.numbers(table["lead"]) if lead_given else _count_lead(raw))
        stints, _ = screen.keep_usable(raw, {NO_POSSESSIONS: raw.weight == 0}, faults)

    stints = _order_games(stints)
    duplicates.refuse_mirrored_games(stints)
    stints = checks.check_pace(stints, has_one_count(table, layout), screen)
    checks.warn_of_overlong_games(stints, name)
    return stints if _can_trust_lead(stints, lead_given) else replace(stints, lead=None)


def _find_repeats(rows: TableRows, by_team: bool, screen: Screen) -> Faults:
    """Find the rows that say again what others have said."""
    views = np.zeros(len(rows.side), dtype=bool)
    if by_team:
        views = duplicates.find_second_views(rows.unchecked, rows.side)
    copies = duplicates.find_copies(rows.unchecked, rows.side, rows.clock) & ~views
    if copies.any():
        fault = f"{copies.sum():,} rows are copies of others ({screen.list_rows(copies)})"
        screen.report_mend(fault, "they are left out")
    return {"the other team's view": views, "a copy": copies}


def _count_lead(raw: Stints) -> np.ndarray | None:
    if raw.points is None or not raw.has_games:
        return None
    return lead_from_margins(checks.scoreboard_margins(raw), raw.game)


def _order_games(stints: Stints) -> Stints:
    """Complete the table of games, put it in time order, and set the final scores apart."""
    # Among the stints' own columns, given back-to-backs outlast any joining of parts.
    given = {name: stints.games[name].astype("boolean") for name in REST if name in stints.games}
    extra = stints.extra.assign(**{name: flag.array[stints.game] for name, flag in given.items()})
    scores = stints.games.filter(SCORES)
    stints = sort_stints(replace(stints, games=complete_games(stints.games), extra=extra))
    return replace(stints, scores=final_scores(stints.games.join(scores)))


def _can_trust_lead(stints: Stints, given: bool) -> bool:
    """A lead that we counted is right only if the table has every row, in the order of play."""
    if stints.lead is None or not np.isfinite(stints.lead).all():
        return False
    if given:
        return True
    # Rows of importance 0 were counted in the lead before they were dropped.
    if NO_IMPORTANCE not in stints.left_out and looks_filtered(stints.game, stints.weight):
        return False
    return in_play_order(stints.game, stints.lineups, stints.weight, stints.extra)
