"""The two kinds of table, and the names that their columns go by."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from bayesrapm.errors import require_type
from bayesrapm.io.columns import Vocabulary, recognise, shape

GAME: Vocabulary = {
    "game_id": "game contest_id match_id game_code",
    "date": "game_date",
    "season": "",
    "home_team": "home_team_name home_team_abbreviation",
    "away_team": "away_team_name away_team_abbreviation visitor_team_name",
    "home_team_id": "",
    "away_team_id": "visitor_team_id",
    "has_home": "",
    "neutral": "neutral_site is_neutral is_neutral_site neutral_court",
    "playoffs": "playoff is_playoffs is_playoff postseason",
    "season_type": "",
    "home_back_to_back": "",
    "away_back_to_back": "",
}
ROW: Vocabulary = {"period": "", "seconds": "", "lead": "", "importance": ""}
# What is read from these, they also keep for the user.
KEPT = ("period", "seconds", "season_type")


@dataclass(frozen=True)
class TableLayout:
    sides: tuple[str, str]
    vocabulary: Vocabulary

    def lineup_columns(self, headers: list[str], chosen: Mapping[str, str]) -> int:
        names = {f"{side}_{part}" for side in self.sides for part in ("#", "lineup")}
        return sum(shape(ours) in names for ours in {*chosen, *recognise(headers, self.vocabulary)})

    def extra_columns(self, table: pd.DataFrame) -> list[str]:
        return [name for name in table if name in KEPT or shape(name) not in self.vocabulary]


HOME_AWAY = TableLayout(
    ("home", "away"),
    {
        **GAME,
        **ROW,
        "home_#": "h# home_player_# home_player_#_id",
        "away_#": "a# away_player_# away_player_#_id",
        "home_lineup": "home_players lineup_home",
        "away_lineup": "away_players lineup_away",
        "home_possessions": "home_poss h_poss possessions_home poss_home",
        "away_possessions": "away_poss a_poss possessions_away poss_away",
        "home_points": "home_pts h_pts points_home pts_home",
        "away_points": "away_pts a_pts points_away pts_away",
    },
)
OFFENSE_DEFENSE = TableLayout(
    ("offense", "defense"),
    {
        **GAME,
        **ROW,
        "offense_#": "o# off_# off_player_# offense_player_# offense_player_#_id",
        "defense_#": "d# def_# def_player_# defense_player_# defense_player_#_id",
        "offense_lineup": "off_lineup offense_players off_players",
        "defense_lineup": "def_lineup defense_players def_players",
        "offense_team": "offense_team_id offense_team_id# off_team_id off_team",
        "defense_team": "defense_team_id defense_team_id# def_team_id def_team",
        "offense_is_home": "home_offense",
        "points": "pts",
        "possessions": "poss",
        "count_as_possession": "",
        "play_order": "possession_number seconds_elapsed",
    },
)


def find_layout(table: pd.DataFrame, chosen: Mapping[str, str]) -> TableLayout:
    """The layout that has every name the user maps, and then the most lineup columns."""
    require_type("columns", chosen, Mapping, "a dict of our names to yours")
    headers = [str(name) for name in table.columns if name not in chosen.values()]

    def fit(layout: TableLayout) -> tuple[int, int]:
        mapped = sum(shape(ours) in layout.vocabulary for ours in chosen)
        return mapped, layout.lineup_columns(headers, chosen)

    return max(HOME_AWAY, OFFENSE_DEFENSE, key=fit)
