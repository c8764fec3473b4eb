"""The part of a season that has been played."""

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.games import game_keys
from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.errors import InputError
from bayesrapm.forecasting.calendar import game_days, in_latest_season, season_names, teams_by_side
from bayesrapm.results.predict import observed

# In days. An older game with the same id belongs to another numbering.
_LONGEST_MOVE = 100


def season_so_far(
    schedule: pd.DataFrame, played: Stints
) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """The season's games that the fit has, the signs of their margins, and the games left."""
    if "playoffs" in schedule:
        schedule = schedule[~schedule["playoffs"]]
    if len(seasons := pd.unique(season_names(schedule, played.games))) != 1:
        found = f"those starting in {', '.join(seasons)}" if len(seasons) else "only playoffs"
        raise InputError(
            f"standings needs the schedule of one regular season; got {found}. If they are one "
            "season, say so in a season column."
        )
    current = in_latest_season(schedule, played.games).all()
    if not current and schedule["date"].min() <= played.games["date"].max():
        raise InputError(
            "The fit runs past the season of this schedule. Fit only the earlier games, or give "
            "the schedule of its latest season or a later one."
        )
    position, margin = _among_played(schedule, played), observed(played, "game")
    scores = [f"{side}_points" for side in SIDES]
    if set(scores) <= set(schedule):
        official = np.subtract(*(cells.numbers(schedule[name]) for name in scores))
        known = (position >= 0) & ~np.isnan(official)
        same_way = played.games["home_team"].to_numpy()[position] == schedule["home_team"]
        margin[position[known]] = np.where(same_way, official, -official)[known]
    done = current & in_latest_season(played.games, played.games)
    if "playoffs" in played.games:
        done &= ~played.games["playoffs"].to_numpy()
    return played.games[done], np.sign(margin[done]), schedule[position < 0]


def _among_played(games: pd.DataFrame, played: Stints) -> np.ndarray:
    """Each game's position among those played, or -1.

    A game is known by its teams and either its date or its id: ids differ between sources, and
    dates change when a game is postponed.
    """
    recent = np.flatnonzero(game_days(played.games) > game_days(games).min() - _LONGEST_MOVE)
    ours, theirs = _meetings(games), _meetings(played.games.iloc[recent]).assign(position=recent)
    by_id, by_day = (
        ours.merge(theirs.drop_duplicates(keys), "left", keys)["position"]
        for keys in (["first", "second", key] for key in ("id", "day"))
    )
    return by_id.fillna(by_day).fillna(-1).to_numpy(int)


def _meetings(games: pd.DataFrame) -> pd.DataFrame:
    first, second = np.sort(teams_by_side(games).astype(str).reshape(-1, 2)).T
    return pd.DataFrame(
        {"first": first, "second": second, "id": game_keys(games.index), "day": game_days(games)}
    )
