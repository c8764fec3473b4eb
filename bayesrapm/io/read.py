"""Reading stints from files."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import cast

from bayesrapm.data.combine import concat
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.io.build import build_stints
from bayesrapm.io.players import embedded_players, read_players
from bayesrapm.io.schedule import read_schedule
from bayesrapm.io.tables import ArrowFrame, Source, describe, opened


def read_stints(
    path_or_paths: Source | Iterable[Source],
    *,
    players: Source | None = None,
    columns: Mapping[str, str] | None = None,
    schedule: Source | None = None,
    strict: bool = False,
) -> Stints:
    """Read stints or possessions from CSV or Parquet files. The columns show the layout.

    Parameters
    ----------
    path_or_paths
        One file or frame, or several that hold different games, in any order.
    players
        A file or frame with `player_id`, and any of `name`, `birth_date`, `draft_year` and
        `draft_pick`. Downloaded files carry their own.
    columns
        The file's names for our columns, as in ``{"game_id": "match"}``.
    schedule
        A file or frame that gives each `game_id` its date and its home and away teams.
    strict
        Refuse a file with any row that cannot be right, instead of leaving it out with a warning.
    """
    single = isinstance(path_or_paths, str | os.PathLike | ArrowFrame)
    sources = (
        [cast(Source, path_or_paths)] if single else list(cast(Iterable[Source], path_or_paths))
    )
    if not sources:
        raise InputError("There are no files to read: the list of paths is empty.")
    games = None if schedule is None else read_schedule(schedule)
    names = [describe(source, "stint") for source in sources]
    parts = []
    for source, name in zip(sources, names, strict=True):
        with opened(source, "stint") as table:
            part = build_stints(table, name, columns or {}, games, strict)
        parts.append(_with_players(part, embedded_players(source)) if players is None else part)
    return _with_players(concat(parts, names=names), players)


def _with_players(stints: Stints, players: Source | None) -> Stints:
    if players is None:
        return stints
    return replace(stints, players=read_players(players, stints))
