"""Reading stints from files."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import cast

from bayesrapm.data.combine import concat
from bayesrapm.data.players import merge_players
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError, require_positive, require_type
from bayesrapm.io import college
from bayesrapm.io.build import build_stints
from bayesrapm.io.columns import has_column
from bayesrapm.io.embedded import embedded
from bayesrapm.io.identities import warn_of_namesakes
from bayesrapm.io.players import read_players
from bayesrapm.io.repeats import refuse_repeated_games
from bayesrapm.io.rows import PLAY_BY_PLAY_ADVICE
from bayesrapm.io.schedules import mapped_in, parse_schedule, with_listed_scores
from bayesrapm.io.screening import MAX_BAD_SHARE
from bayesrapm.io.tables import Source, opened, source_name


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
