"""The names that columns go by, and the layouts of a table of stints.

Headers are matched whatever their case, spaces and underscores.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import lru_cache

import pandas as pd

from bayesrapm.data import cells
from bayesrapm.errors import InputError

# Each of our names, with the others that it goes by, best first. A # stands for a number.
type Vocabulary = dict[str, str]

NAMES_SHOWN = 14
LONGEST_NAME = 24
MAPPING_ADVICE = " If it has another name, map it with columns={ours: theirs} or --column."
# For tables whose readers take no mapping.
RENAMING_ADVICE = " Rename a column if it has another name."


class MissingColumnError(InputError):
    """A needed column is missing. The reader of stints adds which layout it expected."""


def find_columns(headers: Iterable[object], vocabulary: Vocabulary) -> dict[str, str]:
    """Map each of our names that is present to the header with the best claim to it."""
    by_pattern: dict[str, list[str]] = {}
    for header in map(str, headers):
        by_pattern.setdefault(_pattern(_key(header)), []).append(header)
    found: dict[str, str] = {}
    for ours, others in vocabulary.items():
        for spelling in [ours, *others.split()]:
            for header in by_pattern.get(spelling.replace("_", ""), []):
                number = re.sub(r"\D", "", header).lstrip("0") or "0"
                found.setdefault(ours.replace("#", number), header)
    return found


def rename_columns(
    table: pd.DataFrame, vocabulary: Vocabulary, chosen: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Give columns our names. The user's `chosen` mapping wins, and then the best spelling."""
    headers = [str(name).strip() for name in table.columns]
    positions = {}
    for ours, theirs in (chosen or {}).items():
        if _pattern(ours) not in vocabulary:
            known = ", ".join(name.replace("#", "1..5") for name in vocabulary)
            raise InputError(
                f"columns maps our names to yours, and ours are {known}; got {ours!r}."
            )
        positions[ours] = _position(str(theirs), headers)

    for ours, theirs in find_columns(headers, vocabulary).items():
        if ours not in positions and headers.index(theirs) not in positions.values():
            positions[ours] = _position(theirs, headers)
    for position, header in enumerate(headers):
        if position not in positions.values():
            positions.setdefault(header, position)
    return table.iloc[:, list(positions.values())].set_axis(list(positions), axis=1)


def require_columns(
    table: pd.DataFrame, names: Iterable[str], advice: str = MAPPING_ADVICE
) -> None:
    if missing := [name for name in names if name not in table]:
        raise MissingColumnError(
            f"missing column {list_columns(missing)}. It has {list_columns(table)}.{advice}"
        )


def list_columns(names: Iterable[object]) -> str:
    """List names for a message, in a line or two: home_1, home_2 and home_3 become home_1..3."""
    families: dict[str, list[str]] = {}
    for name in map(str, names):
        families.setdefault(_pattern(name), []).append(name[:LONGEST_NAME])
    listed = [
        ", ".join(same) if len(same) < 3 else f"{same[0]}..{re.sub(r'^\D*', '', same[-1])}"
        for same in families.values()
    ]
    more = f" and {len(listed) - NAMES_SHOWN} more" if len(listed) > NAMES_SHOWN else ""
    return ", ".join(listed[:NAMES_SHOWN]) + more


def has_column(table: pd.DataFrame, name: str) -> bool:
    return _key(str(name)) in {_key(str(header)) for header in table.columns}


@lru_cache(maxsize=4096)
def _pattern(name: str) -> str:
    """Write a column's name as a vocabulary lists it: home_3 is home_#."""
    return re.sub(r"\d+", "#", name)


@lru_cache(maxsize=4096)
def _key(header: str) -> str:
    return re.sub(r"[\W_]", "", header.lower())


def _position(name: str, headers: list[str]) -> int:
    matches = [position for position, header in enumerate(headers) if header == name]
    matches = matches or [i for i, header in enumerate(headers) if _key(header) == _key(name)]
    if not matches:
        raise InputError(f"there is no column {name!r}. It has {list_columns(headers)}.")
    if len(matches) > 1:
        raise InputError(f"{len(matches)} columns are called {name}; keep only one.")
    return matches[0]


# Vocabularies

PLAYER_MINUTES: Vocabulary = {
    "player_id": "person_id id player player_name name full_name",
    "minutes": "min mins mp",
}
GAME: Vocabulary = {
    "game_id": "game contest_id match_id game_code",
    "date": "game_date",
    "season": "",
    "home_team": "home_team_name home_team_abbreviation team_home",
    "away_team": "away_team_name away_team_abbreviation visitor_team_name visitor_team team_away",
    "home_team_id": "",
    "away_team_id": "visitor_team_id",
    "has_home": "",
    "neutral": "neutral_site is_neutral is_neutral_site neutral_court",
    "playoffs": "playoff is_playoffs is_playoff postseason",
    "outside_standings": "",
    "season_type": "",
    "home_back_to_back": "",
    "away_back_to_back": "",
}
_ROW: Vocabulary = {"period": "", "seconds": "", "lead": "", "importance": ""}
# These are read, and also kept for the user.
_KEPT = ("period", "seconds", "season_type")

_POSSESSIONS = "poss n_pos n_poss n_possessions num_possessions num_poss"
_OFFENSE: Vocabulary = {
    "offense_team": "offense_team_id offense_team_id# off_team_id off_team poss_team "
    "possession_team",
    "defense_team": "defense_team_id defense_team_id# def_team_id def_team",
    "offense_is_home": "home_offense",
    "points": "pts points_scored",
    "possessions": _POSSESSIONS,
    "count_as_possession": "",
    "play_order": "possession_number poss_num possession_num seconds_elapsed",
}
_TEAM: Vocabulary = {
    "team": "team_name team_id",
    "opponent": "opp opponent_name opponent_id opp_team",
    "location": "location_team team_location home_away is_home",
}
# What a table of stints may have in place of each side's possessions.
_STAND_INS: Vocabulary = {
    "total_possessions": "total_poss",
    "possessions": _POSSESSIONS,
    "seconds": "duration_seconds stint_seconds seconds_played secs duration",
    "minutes": "duration_minutes stint_minutes mins",
}
# And in place of each side's points.
_MARGIN: Vocabulary = {"margin": "home_margin plus_minus home_plus_minus point_diff"}


def _lineups(prefix: str, others: str = "") -> Vocabulary:
    spellings = {
        "#": "{}_# {}_p# {}_player_# {}_player_#_id {}_#_player_id {}_#_id p#_{} player_#_{}",
        "lineup": "{}_lineup {}_player_ids {}_lineup_ids {}_ids {}_players lineup_{} players_{}",
    }
    words = [prefix, *others.split()]
    return {
        f"{prefix}_{part}": " ".join(form.format(word) for form in forms.split() for word in words)
        for part, forms in spellings.items()
    }


def _counts(prefix: str, others: str) -> Vocabulary:
    words = [prefix, *others.split()]
    return {
        f"{prefix}_{count}": " ".join(f"{w}_{c} {c}_{w}" for w in words for c in (count, *short))
        for count, *short in [("possessions", "poss"), ("points", "pts", "points_scored")]
    }


def add_bare_teams(vocabulary: Vocabulary, table: pd.DataFrame) -> Vocabulary:
    """Take columns called just home and away for the teams, unless they hold flags or numbers."""
    bare = [str(name).strip().lower() in ("home", "away") for name in table.columns]
    if sum(bare) != 2:
        return vocabulary
    top = table.loc[:, bare].head(20).set_axis(["first", "second"], axis=1).astype("str")
    if len(cells.infer_types(top).select_dtypes("str").columns) < 2:
        return vocabulary
    teams = {f"{side}_team": f"{vocabulary[f'{side}_team']} {side}" for side in ("home", "away")}
    return vocabulary | teams


# Layouts


@dataclass(frozen=True)
class TableLayout:
    """One way to lay out stints. Its `prefixes` start the names of the two lineups' columns.

    `needs` lists its other columns, and `by_offense` says that a row has only one team's offense.
    """

    name: str
    prefixes: tuple[str, str]
    needs: str
    vocabulary: Vocabulary = field(repr=False)
    by_offense: bool = False

    def count_slots(self, names: Iterable[str]) -> int:
        """Count the players that these of our columns hold. A list counts as five."""
        worth = {f"{p}_{part}": n for p in self.prefixes for part, n in [("#", 1), ("lineup", 5)]}
        return sum(worth.get(_pattern(name), 0) for name in names)

    def extra_columns(self, table: pd.DataFrame) -> list[str]:
        return [name for name in table if name in _KEPT or _pattern(name) not in self.vocabulary]

    def __str__(self) -> str:
        first, second = self.prefixes
        return f"{self.name} ({first}_1..5, {second}_1..5, {self.needs})"


_BY_SIDE = GAME | _ROW | _lineups("home", "h") | _lineups("away", "visitor road a")
HOME_AWAY = TableLayout(
    "home and away",
    ("home", "away"),
    "home_possessions, away_possessions, home_points, away_points",
    _BY_SIDE | _counts("home", "h") | _counts("away", "a visitor road") | _STAND_INS,
)
OFFENSE_DEFENSE = TableLayout(
    "offense and defense",
    ("offense", "defense"),
    "points",
    GAME | _ROW | _lineups("offense", "off o") | _lineups("defense", "def d") | _OFFENSE,
    by_offense=True,
)
HOME_AWAY_BY_POSSESSION = TableLayout(
    "home and away, by possession",
    ("home", "away"),
    "offense_team, points",
    _BY_SIDE | _OFFENSE,
    by_offense=True,
)
_BY_TEAM = GAME | _ROW | _lineups("team") | _lineups("opponent", "opp")
TEAM_OPPONENT = TableLayout(
    "team and opponent",
    ("team", "opponent"),
    "team_possessions, opponent_possessions, team_points, opponent_points",
    _BY_TEAM | _counts("team", "for") | _counts("opponent", "opp against") | _STAND_INS | _TEAM,
)
LAYOUTS = (HOME_AWAY, OFFENSE_DEFENSE, HOME_AWAY_BY_POSSESSION, TEAM_OPPONENT)


def find_layout(table: pd.DataFrame, chosen: Mapping[str, str]) -> TableLayout:
    """Choose the layout with the user's `chosen` names, then most players, then most counts."""
    headers = [name for name in table.columns if name not in chosen.values()]
    found = {each.name: {*chosen, *find_columns(headers, each.vocabulary)} for each in LAYOUTS}

    def suitability(layout: TableLayout) -> tuple[int, ...]:
        names = found[layout.name]
        mapped = sum(_pattern(ours) in layout.vocabulary for ours in chosen)
        needs = {"offense_is_home", *layout.needs.split(", ")} & names
        return mapped, layout.count_slots(names), len(needs)

    layout = max(LAYOUTS, key=suitability)
    vocabulary = add_bare_teams(layout.vocabulary, table)
    if f"{layout.prefixes[0]}_possessions" in found[layout.name]:  # so stand-ins are the user's own
        vocabulary = {k: v for k, v in vocabulary.items() if k not in _STAND_INS} | _ROW
    if layout is HOME_AWAY and not {"home_points", "away_points"} & found[layout.name]:
        vocabulary = vocabulary | _MARGIN
    return replace(layout, vocabulary=vocabulary)
