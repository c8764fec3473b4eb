"""Reading rosters: who can play for each team, and which teams are ranked together."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.dates import tip_off_days
from bayesrapm.data.names import fold
from bayesrapm.errors import InputError
from bayesrapm.io.columns import RENAMING_ADVICE, Vocabulary, rename, require
from bayesrapm.io.layouts import GAME
from bayesrapm.io.schedules import EMPTY
from bayesrapm.io.tables import Source, opened

VOCABULARY: Vocabulary = {
    "team": "team_name team_abbreviation team_id",
    "player_id": "person_id id player player_name name full_name",
    "game_id": GAME["game_id"],
    "date": GAME["date"],
    "season": "",
    "status": "current_status injury_status availability",
    "minutes": "min mins mp mpg",
}
# Of regulars on the NBA's injury report, 2% of the doubtful play, and 57% of the questionable.
_OUT = (
    r"(out|inactive|injured|doubtful|suspended|unavailable|waived|released|rest|dnp|did not"
    r"|not with team|g league)\b.*"
)
_PLAYS = (
    r"(available|active|in|healthy|probable|questionable|day to day|dtd|gtd|game time decision"
    r"|playing|starter|starting|bench|reserve|two way)"
)
# More than anyone has played in one game, so these are a season's minutes or a game's seconds.
MOST_PLANNED_MINUTES = 70


def read_rosters(source: Source) -> pd.DataFrame:
    """Every column of the vocabulary, blank where the table lacks it.

    In place of a status, a player who is out has 0 minutes.
    """
    parsers = {"minutes": _planned_minutes, "date": tip_off_days, "status": is_out}
    with opened(source, "rosters") as table:
        table = rename(table, VOCABULARY)
        require(table, ["team", "player_id"], RENAMING_ADVICE)
        table = table.filter(list(VOCABULARY))
        parsed = {name: parsers.get(name, cells.texts)(column) for name, column in table.items()}
        rosters = pd.DataFrame(dict.fromkeys(VOCABULARY, np.nan) | parsed, table.index)
        rosters["minutes"] = rosters["minutes"].mask(rosters.pop("status") == 1, 0)
        rosters = rosters.dropna(how="all")
        if rosters.empty:
            raise InputError("it lists no players.")
        for name in ("team", "player_id"):
            blank = rosters[name].isna().to_numpy()
            cells.refuse(rosters[name].fillna(""), blank, EMPTY)
        return rosters


def is_out(status: pd.Series) -> np.ndarray:
    """Whether each status says that a player will not play. An empty one says nothing."""
    codes, words = cells.labels(status)
    words = words.map(fold).astype("str")
    out, plays = (np.append(words.str.fullmatch(each), False)[codes] for each in (_OUT, _PLAYS))
    reason = "does not say whether the player will play. Write Available or Out"
    cells.refuse(status, (codes >= 0) & ~out & ~plays, reason)
    return out


def read_groups(source: Mapping[str, str] | Source) -> pd.Series:
    """Each team's group, such as its conference, in the commonest spelling of that group."""
    pairs: Any = source
    if isinstance(source, Mapping | pd.Series):
        pairs = pd.DataFrame(dict(source).items(), columns=["team", "group"])
    with opened(pairs, "groups") as table:
        table = rename(table, {"team": VOCABULARY["team"], "group": "conference division"})
        require(table, ["team", "group"], RENAMING_ADVICE)
        rows = table[["team", "group"]].apply(cells.texts).dropna()
        spellings = rows["group"].groupby(rows["group"].map(fold))
        rows = rows.assign(group=spellings.transform(lambda each: each.mode()[0])).drop_duplicates()
        cells.refuse(rows["team"], rows["team"].duplicated().to_numpy(), "is in two groups")
        return rows.set_index("team")["group"]


def _planned_minutes(column: pd.Series) -> np.ndarray:
    minutes = cells.minutes(column)
    reason = "is not a player's minutes in one game. Leave it empty to have them predicted"
    cells.refuse(column, (minutes < 0) | (minutes > MOST_PLANNED_MINUTES), reason)
    return minutes
