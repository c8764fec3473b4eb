"""The kinds of table, and the names that their columns go by."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import pandas as pd

from bayesrapm.data import cells
from bayesrapm.io.columns import Vocabulary, recognise, shape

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
ROW: Vocabulary = {"period": "", "seconds": "", "lead": "", "importance": ""}
# These are read, and also kept for the user.
KEPT = ("period", "seconds", "season_type")

OFFENSE_TEAM = "offense_team_id offense_team_id# off_team_id off_team poss_team possession_team"
POSSESSIONS = "poss n_pos n_poss n_possessions num_possessions num_poss"
OFFENSE: Vocabulary = {
    "offense_team": OFFENSE_TEAM,
    "defense_team": "defense_team_id defense_team_id# def_team_id def_team",
    "offense_is_home": "home_offense",
    "points": "pts points_scored",
    "possessions": POSSESSIONS,
    "count_as_possession": "",
    "play_order": "possession_number poss_num possession_num seconds_elapsed",
}
# What a table of stints may have in place of each side's possessions.
STAND_INS: Vocabulary = {
    "total_possessions": "total_poss",
    "possessions": POSSESSIONS,
    "seconds": "duration_seconds stint_seconds seconds_played secs duration",
    "minutes": "duration_minutes stint_minutes mins",
}
# And in place of each side's points.
MARGIN: Vocabulary = {"margin": "home_margin plus_minus home_plus_minus point_diff"}


@dataclass(frozen=True)
class TableLayout:
    """`sides` start the lineup columns' names. `needs` lists the other columns, for messages."""

    name: str
    sides: tuple[str, str]
    needs: str
    vocabulary: Vocabulary = field(repr=False)
    by_offense: bool = False

    def lineup_columns(self, found: set[str]) -> int:
        """How many players' columns are among our names. A list counts as five."""
        worth = {f"{s}_{part}": n for s in self.sides for part, n in [("#", 1), ("lineup", 5)]}
        return sum(worth.get(shape(ours), 0) for ours in found)

    def extra_columns(self, table: pd.DataFrame) -> list[str]:
        return [name for name in table if name in KEPT or shape(name) not in self.vocabulary]

    def __str__(self) -> str:
        first, second = self.sides
        return f"{self.name} ({first}_1..5, {second}_1..5, {self.needs})"


def _lineups(side: str, others: str, initial: str = "") -> Vocabulary:
    slots = ["{}_#", "{}_p#", "{}_player_#", "{}_player_#_id", "{}_#_player_id", "{}_#_id"]
    slots += ["p#_{}", "player_#_{}"]
    lists = [
        "{}_lineup",
        "{}_player_ids",
        "{}_lineup_ids",
        "{}_ids",
        "{}_players",
        "lineup_{}",
        "players_{}",
    ]
    words = [side, *others.split(), *initial]
    return {
        f"{side}_#": " ".join(form.format(word) for form in slots for word in words),
        f"{side}_lineup": " ".join(form.format(word) for form in lists for word in words),
    }


def _counts(side: str, others: str) -> Vocabulary:
    words = [side, *others.split()]
    return {
        f"{side}_{count}": " ".join(f"{w}_{c} {c}_{w}" for w in words for c in (count, *short))
        for count, *short in [("possessions", "poss"), ("points", "pts", "points_scored")]
    }


_HOME_AWAY = {**GAME, **ROW, **_lineups("home", "", "h"), **_lineups("away", "visitor road", "a")}
HOME_AWAY = TableLayout(
    "home and away",
    ("home", "away"),
    "home_possessions, away_possessions, home_points, away_points",
    {**_HOME_AWAY, **_counts("home", "h"), **_counts("away", "a visitor road"), **STAND_INS},
)
LAYOUTS = (
    HOME_AWAY,
    TableLayout(
        "offense and defense",
        ("offense", "defense"),
        "points",
        {**GAME, **ROW, **_lineups("offense", "off", "o"), **_lineups("defense", "def", "d")}
        | {**OFFENSE},
        by_offense=True,
    ),
    TableLayout(
        "home and away, by possession",
        ("home", "away"),
        "offense_team, points",
        {**_HOME_AWAY, **OFFENSE},
        by_offense=True,
    ),
    TableLayout(
        "team and opponent",
        ("team", "opponent"),
        "team_possessions, opponent_possessions, team_points, opponent_points",
        {**GAME, **ROW, **_lineups("team", ""), **_lineups("opponent", "opp")}
        | {**_counts("team", "for"), **_counts("opponent", "opp against"), **STAND_INS}
        | {
            "team": "team_name team_id",
            "opponent": "opp opponent_name opponent_id opp_team",
            "location": "location_team team_location home_away is_home",
        },
    ),
)


def find_layout(table: pd.DataFrame, chosen: Mapping[str, str]) -> TableLayout:
    """The layout with every name that the user maps, then most lineup columns, then most counts."""
    headers = [str(name) for name in table.columns if name not in chosen.values()]
    found = {layout.name: {*chosen, *recognise(headers, layout.vocabulary)} for layout in LAYOUTS}

    def fit(layout: TableLayout) -> tuple[int, ...]:
        names = found[layout.name]
        mapped = sum(shape(ours) in layout.vocabulary for ours in chosen)
        needs = {"offense_is_home", *layout.needs.split(", ")} & names
        return mapped, layout.lineup_columns(names), len(needs)

    layout = max(LAYOUTS, key=fit)
    vocabulary = with_bare_teams(layout.vocabulary, table)
    if f"{layout.sides[0]}_possessions" in found[layout.name]:  # so the stand-ins are the user's
        vocabulary = {k: v for k, v in vocabulary.items() if k not in STAND_INS} | {**ROW}
    if layout is HOME_AWAY and not {"home_points", "away_points"} & found[layout.name]:
        vocabulary = {**vocabulary, **MARGIN}
    return replace(layout, vocabulary=vocabulary)


def with_bare_teams(vocabulary: Vocabulary, table: pd.DataFrame) -> Vocabulary:
    """Columns called just home and away are the teams, unless they hold flags or numbers."""
    bare = [str(name).strip().lower() in ("home", "away") for name in table.columns]
    if sum(bare) != 2:
        return vocabulary
    top = table.loc[:, bare].head(20).set_axis(["first", "second"], axis=1).astype("str")
    if len(cells.typed(top).select_dtypes("str").columns) < 2:
        return vocabulary
    teams = {f"{side}_team": f"{vocabulary[f'{side}_team']} {side}" for side in ("home", "away")}
    return {**vocabulary, **teams}
