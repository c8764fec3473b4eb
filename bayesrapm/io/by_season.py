"""Reading tables of numbers by season and player, such as box scores or someone else's ratings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.games import label_season_like, spans_years, start_year
from bayesrapm.data.league import League
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.io.columns import (
    PLAYER_MINUTES,
    RENAMING_ADVICE,
    Vocabulary,
    rename_columns,
    require_columns,
)
from bayesrapm.io.tables import Source, open_table

VOCABULARY: Vocabulary = {
    "season": "season_id",
    "player_id": PLAYER_MINUTES["player_id"],
    "team": "tm team_abbreviation team_name",
    "pts": "points",
    "minutes": PLAYER_MINUTES["minutes"],
}
# What stands for the team in the row that adds up a traded player's others.
_ALL_TEAMS = r"(?i)tot(al)?|\dtm"
_KEYS = ["season", "player_id"]
_LIKE_A_NUMBER = "(?i)[-−+]?[0-9.,][0-9., \u00a0\u202f]*(e[-+]?[0-9]+)?"

LABEL_SHIFTS = (-1, 0, 1)
FEW_STRAYS = 0.05
# A reading loses if it has this many times its rival's share of strays, and this many more.
LOSING_RATIO, LOSING_MARGIN = 3, 5
EVERYONE = 0.98  # of those who played
MANY_PLAYERS = 100


def read_by_season(source: Source, role: str, column: str | None = None) -> pd.DataFrame:
    """Read one `column`, or every column of numbers, indexed by season and player_id as text.

    A player with a row for all teams together has only that row.
    """
    with open_table(source, role) as table:
        table = rename_columns(
            table, {k: v for k, v in VOCABULARY.items() if column not in v.split()}
        )
        require_columns(table, _KEYS, RENAMING_ADVICE)
        table = table.assign(**table[_KEYS].apply(cells.texts)).dropna(subset=_KEYS)
        if "team" in table:
            total = cells.texts(table["team"]).str.fullmatch(_ALL_TEAMS)
            table = table[total | ~total.groupby([table[key] for key in _KEYS]).transform("any")]
        others = table.columns.drop([*_KEYS, "team"], errors="ignore")
        numeric = [name for name in others if is_mostly_numbers(table[name])]
        if not numeric or column not in (None, *numeric):
            wanted = "column of numbers" if column is None else f"numeric column {column!r}"
            raise InputError(f"there is no {wanted} among {', '.join(map(str, table.columns))}.")
        values = {name: _read_totals(table[name]) for name in ([column] if column else numeric)}
        rows = table.filter([*_KEYS, "team"]).assign(**values).drop_duplicates()
        return rows.set_index(_KEYS)[list(values)]


def is_mostly_numbers(column: pd.Series) -> bool:
    """One stray word must be reported, and not turn a column of numbers into one to ignore."""
    return bool(column.dropna().astype(str).str.strip().str.fullmatch(_LIKE_A_NUMBER).mean() > 0.5)


def _read_totals(column: pd.Series) -> np.ndarray:
    """Season totals pass 1,000, which much of the world writes as 1.000."""
    if pd.api.types.is_string_dtype(column):
        text = column.str.strip()
        grouped, small = (text.str.fullmatch(r) for r in (r"[1-9]\d?\.\d{3}", r"\d{1,3}"))
        if (grouped | small | text.isna()).all() and small.mean() > 0.1:
            reason = (
                "stands among whole numbers, so its point may group thousands. Write it with none"
            )
            cells.refuse(column, grouped.to_numpy(bool), reason)
    return cells.numbers(column)


def align_to_stints(table: pd.DataFrame, stints: Stints, what: str) -> pd.DataFrame:
    """Give a table from `read_by_season` the stints' ids for players and labels for seasons.

    2023 may end a season or start one, so the players who are listed under it decide. Seasons
    that the stints lack are kept. `what` names the table in messages, as "The box scores".
    """
    seasons, written = (table.index.get_level_values(key) for key in _KEYS)
    ids = League(stints).listed_players(written, what)
    table = table.set_axis(pd.MultiIndex.from_arrays([seasons, ids], names=_KEYS))
    theirs = {label: year for label in seasons.unique() if (year := start_year(label)) is not None}
    ours = {year: label for label in stints.seasons if (year := start_year(label)) is not None}
    if not theirs or not ours or len(ours) < len(stints.seasons):
        # Seasons that have no year of their own can only be matched by name.
        if not seasons.isin(stints.seasons).any():
            raise InputError(
                f"{what} and the stints have no season in common: "
                f"{', '.join(sorted(seasons.unique())[-2:])} against "
                f"{', '.join(stints.seasons[-2:]) or 'no season column'}. "
                "Label seasons alike in both."
            )
        return table

    example = max(theirs, key=theirs.__getitem__)
    own = stints.seasons[-1]
    shift = label_shift(seasons, ids, stints)
    if shift is None:
        raise InputError(
            f"{what} have seasons like {example} and the stints like {own}, and their players do "
            "not show which season is which. Label seasons alike in both."
        )
    if not shift and set(ours.values()) <= set(theirs):
        return table
    labels = {
        label: ours.get(year - shift) or label_season_like(own, year - shift)
        for label, year in theirs.items()
    }
    if shift:
        warn(
            f"{what} are labelled a year {'later' if shift > 0 else 'earlier'} than the stints, "
            f"going by who played: their {example} is taken as {labels[example]}, and so on. "
            "Label seasons alike in both to silence this.",
            DataWarning,
        )
    return table.rename(index=labels, level="season")


def label_shift(seasons: pd.Index, ids: pd.Index, stints: Stints) -> int | None:
    """Find how many years these rows' labels run ahead of the stints', or None if it is in doubt.

    This is judged by who played. Either list may be partial: a table of leaders, or a season that
    has just begun. So two lists agree if the shorter lies within the longer, and those who do not
    are strays. About one player in six is a stray between neighbouring seasons, and hardly any
    within one.
    """
    years = {label: start_year(label) for label in [*seasons.unique(), *stints.seasons]}
    example = max(seasons.unique(), key=lambda label: years[label] or 0)
    # A lone year may be either end of a season that the other table spells out.
    readings = {0, spans_years(stints.seasons[-1]) - spans_years(example)}
    listed = ids.to_series().groupby(seasons.map(years.get).to_numpy()).agg(set).to_dict()
    played = {
        year: _who_played(stints, s) for s in stints.seasons if (year := years[s]) is not None
    }
    overlaps = {}
    for shift in LABEL_SHIFTS:
        pairs = [(listed[y + shift], own) for y, own in played.items() if y + shift in listed]
        if shorter := sum(min(len(theirs), len(own)) for theirs, own in pairs):
            shared = sum(len(theirs & own) for theirs, own in pairs)
            overlaps[shift] = Overlap(shared, shorter, played=sum(len(own) for _, own in pairs))
    return _choose_shift(overlaps, readings)


def _who_played(stints: Stints, season: str) -> set[str]:
    rows = (stints.games["season"] == season).to_numpy()[stints.game]
    return set(stints.player_ids[pd.unique(stints.lineups[rows].ravel())].astype("str").tolist())


@dataclass(frozen=True)
class Overlap:
    """Counts of players under one shift, summed over the seasons that it pairs up."""

    shared: int
    shorter: int
    played: int

    @property
    def stray_share(self) -> float:
        return 1 - self.shared / self.shorter

    def beats(self, rival: "Overlap") -> bool:
        allowed = LOSING_RATIO * self.stray_share + LOSING_MARGIN / rival.shorter
        return self.stray_share <= FEW_STRAYS and rival.stray_share >= allowed


def _choose_shift(overlaps: dict[int, Overlap], readings: set[int]) -> int | None:
    """Return the one shift that is not ruled out. `readings` are those that the labels allow."""

    def rules_out(shift: int, reading: int) -> bool:
        overlap = overlaps[shift]
        if reading in overlaps:
            return overlap.beats(overlaps[reading])
        # With no rival to measure, a list of leaders would fit the next season as well as its
        # own. So everyone who played must be listed, and to overrule a label they must be many.
        return (
            overlap.shared >= EVERYONE * overlap.played
            and (shift in readings or overlap.played >= MANY_PLAYERS)
            and all(overlap.beats(rival) for other, rival in overlaps.items() if other != shift)
        )

    standing = [r for r in readings if not any(rules_out(s, r) for s in overlaps if s != r)]
    standing = standing or [s for s in overlaps if all(rules_out(s, r) for r in readings)]
    return standing[0] if len(standing) == 1 else None
