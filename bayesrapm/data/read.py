"""Reading stints from files."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bayesrapm.data.build import build_stints
from bayesrapm.data.combine import concat
from bayesrapm.data.players import read_players
from bayesrapm.data.stints import Stints
from bayesrapm.data.tables import Source, describe, is_path
from bayesrapm.files import PathLike


def read_stints(
    path_or_paths: PathLike | Iterable[PathLike],
    *,
    players: Source | None = None,
    columns: Mapping[str, str] | None = None,
    schedule: Source | None = None,
    strict: bool = False,
) -> Stints:
    """Read CSV or Parquet files of stints."""
    paths: list = [path_or_paths] if is_path(path_or_paths) else list(path_or_paths)  # type: ignore[arg-type]
    return read_sources(paths, players, columns, schedule, strict)


def read_sources(
    sources: Sequence[Source],
    players: Source | None,
    columns: Mapping[str, str] | None,
    schedule: Source | None,
    strict: bool,
) -> Stints:
    parts = [build_stints(source, columns, strict) for source in sources]
    stints = concat(parts, names=[describe(source, "stint") for source in sources])
    if players is None:
        return stints
    return replace(stints, players=read_players(players, stints.player_ids))
