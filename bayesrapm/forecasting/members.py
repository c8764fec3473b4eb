"""Which teams belong to a league, and which visit it from another for a game or two."""

import numpy as np
import pandas as pd

from bayesrapm.data.games import TEAMS, teams_by_side
from bayesrapm.errors import DataWarning, warn

# A team with under this share of the usual number of games is visiting.
_MEMBER = 0.5
# Fewer rare names than this in a schedule are more likely slips than visitors.
_FEWEST_VISITORS = 3
# The members' wins and losses against visitors that are assumed before any is seen.
_USUAL_WINS, _USUAL_LOSSES = 4.5, 0.5


def games_by_team(games: pd.DataFrame) -> pd.Series:
    return pd.Series(teams_by_side(games), dtype="str").value_counts()


def plays_regularly(counts: pd.Series) -> pd.Series:
    """The usual number is a median weighted by games, so that many visitors hardly count."""
    return counts >= _MEMBER * np.median(counts.repeat(counts))


def members(games: pd.DataFrame, played: pd.DataFrame) -> pd.Index:
    """The teams of these games that belong to the league, going by this season or the last."""
    now = games_by_team(games)
    seasons = [now]
    if "year" in played and len(earlier := played[played["year"] < games["year"].max()]):
        seasons.append(games_by_team(earlier[earlier["year"] == earlier["year"].max()]))
    regulars = [each.index[plays_regularly(each)] for each in seasons]
    return now.index.intersection(np.concatenate(regulars))


def possible_visitors(schedule: pd.DataFrame) -> list[str]:
    """The names that a schedule may have though the league has never met them."""
    counts = games_by_team(schedule)
    rare = counts.index[counts <= min(2, counts.max() / 5)]
    return rare.tolist() if len(rare) >= _FEWEST_VISITORS else []


def wins_against_strangers(
    games: pd.DataFrame,
    strangers: pd.Index,
    done: pd.DataFrame,
    regulars: pd.Index,
    draws: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Home wins by (game, draw). With no player known, strangers do as visitors have so far."""
    warn(
        "Teams that the fit has not seen are taken for visitors from another league: "
        f"{len(strangers):,}, such as {', '.join(strangers[:5])}. If one is a team of the league, "
        "map its name with teams={yours: ours} or --team.",
        DataWarning,
    )
    margins = _side_of_members(done[list(TEAMS)].isin(regulars)) * done["margin"]
    chance = rng.beta(_USUAL_WINS + sum(margins > 0), _USUAL_LOSSES + sum(margins < 0), draws)
    side = _side_of_members(~games[list(TEAMS)].isin(strangers))
    return rng.random((len(games), draws)) < 0.5 + np.outer(side, chance - 0.5)


def _side_of_members(belongs: pd.DataFrame) -> np.ndarray:
    """1 if only the hosts belong, -1 if only their opponents do, and otherwise 0."""
    return belongs.to_numpy(int) @ [1, -1]
