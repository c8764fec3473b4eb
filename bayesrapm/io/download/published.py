"""What the source has of a season, in the form that is common to every league."""

from dataclasses import dataclass

import pandas as pd

FINAL_SCORES = ["home_points", "away_points"]


@dataclass(frozen=True)
class Published:
    """One season's regular games or its playoffs, under our names for the columns.

    Attributes
    ----------
    games
        By `game_id`: the facts of a schedule, and the `FINAL_SCORES`, which are blank if unknown.
    possessions
        With `game_id`, `period`, `points`, `offense_is_home` and the columns named in `slots`.
        It may have no rows.
    """

    games: pd.DataFrame
    possessions: pd.DataFrame
    slots: list[str]


def slot_columns(*prefixes: str) -> list[str]:
    return [f"{prefix}_{slot}" for prefix in prefixes for slot in range(1, 6)]
