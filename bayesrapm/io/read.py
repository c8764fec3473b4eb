"""Reading stints from files."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bayesrapm.data.combine import concat
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.files import PathLike
from bayesrapm.io.build import build_stints
from bayesrapm.io.players import embedded_players, read_players
from bayesrapm.io.schedule import read_schedule
from bayesrapm.io.tables import Source, describe, opened


def read_stints(
    path_or_paths: PathLike | Iterable[PathLike],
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
        One file, or several that hold different games, in any order.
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
    if hasattr(path_or_paths, "columns"):
        raise InputError("read_stints takes paths. For a frame, use Stints.from_frame.")
    paths = [path_or_paths] if isinstance(path_or_paths, str | os.PathLike) else list(path_or_paths)
    if not paths:
        raise InputError("There are no files to read: the list of paths is empty.")
    return read_sources(paths, players, columns, schedule, strict)


def read_sources(
    sources: Sequence[Source],
    players: Source | None,
    columns: Mapping[str, str] | None,
    schedule: Source | None,
    strict: bool,
) -> Stints:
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
    return replace(stints, players=read_players(players, stints.player_ids))
