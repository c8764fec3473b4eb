"""Shooting luck: makes beyond what the shooters' earlier games would lead one to expect."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pandas as pd

from bayesrapm.data.appearances import seats
from bayesrapm.data.fading import FadedSums, day_numbers
from bayesrapm.data.frame import SIDES
from bayesrapm.data.stints import Stints
from bayesrapm.io.game_logs import GameLogs
from bayesrapm.model.index import locate
from bayesrapm.model.seasons import season_index

# The points for each kind of shot.
SHOTS = {"ft": 1, "fg2": 2, "fg3": 3}
# A percentage starts from this many attempts at the league's. Half-lives are in days.
TEAM_PADDING, SHOOTER_PADDING = 500, 250
SHOOTER_HALF_LIFE, LEAGUE_SHOOTING_HALF_LIFE = 1000, 120


def shot_tallies(shots: Iterable[str]) -> list[str]:
    return [f"{shot}{part}" for shot in shots for part in ("m", "a", "_expected")]


def luck(
    stints: Stints, shares: Mapping[str, float], tally: Callable[[Stints, str], np.ndarray]
) -> np.ndarray:
    """Points by (stint, side). Columns such as `home_fg3_expected` may give the percentages."""
    points = np.zeros((len(stints), 2))
    for shot, share in shares.items():
        made, tried = tally(stints, f"{shot}m"), tally(stints, f"{shot}a")
        given = f"home_{shot}_expected" in stints.extra
        expected = (
            tally(stints, f"{shot}_expected") if given else _teams_percentages(stints, made, tried)
        )
        points += share * SHOTS[shot] * (made - expected * tried)
    return points


def _teams_percentages(stints: Stints, made: np.ndarray, tried: np.ndarray) -> np.ndarray:
    """Each side's in the season's earlier games."""
    games, starts = stints.games, np.unique(stints.game, return_index=True)[1]
    season = season_index(stints)[starts].repeat(2)
    shots = pd.DataFrame(np.add.reduceat(np.stack([made, tried], -1), starts).reshape(-1, 2))
    league = shots.groupby(season).cumsum().to_numpy()[1::2].repeat(2, axis=0)
    own = 0 * league
    if {"home_team", "away_team"} <= set(games):
        teams = games[["home_team", "away_team"]].fillna("").to_numpy().ravel()
        own = (shots.groupby([season, teams]).cumsum() - shots).to_numpy()
    padded = own[:, 0] + TEAM_PADDING * league[:, 0] / league[:, 1].clip(1)
    return (padded / (own[:, 1] + TEAM_PADDING)).reshape(-1, 2)[stints.game]


def with_shooters_percentages(stints: Stints, logs: GameLogs, shots: Iterable[str]) -> Stints:
    """The stints with the percentages of those on court, weighted by how much each one shoots.

    A team's percentage would take the skill of its better shooters for luck.
    """
    table = logs.table[logs.table["date"] <= stints.games["date"].max()]
    shots = [shot for shot in shots if {f"{shot}m", f"{shot}a"} <= set(logs.counts)]
    if table.empty or table["date"].min() > stints.games["date"].min():
        return stints
    (seat, game, _, player), (key, ids) = seats(stints), pd.factorize(table["player_id"])
    day, asked = day_numbers(table["date"]), day_numbers(stints.games["date"])[game]
    for shot in shots:
        counts = table[[f"{shot}m", f"{shot}a"]].fillna(0).to_numpy()
        sums = FadedSums(0 * key, day, counts, LEAGUE_SHOOTING_HALF_LIFE)
        # Through the day itself, so that the first day has a percentage too.
        then, now = (sums.before(0 * each, each + 1) for each in (day, asked))
        above = counts[:, 0] - counts[:, 1] * then[:, 0] / then[:, 1].clip(1e-9)
        own = FadedSums(
            key, day, np.column_stack([above, counts[:, 1], table["minutes"]]), SHOOTER_HALF_LIFE
        )
        above, tried, minutes = own.before(locate(ids, stints.player_ids)[player], asked).T
        percentage = now[:, 0] / now[:, 1].clip(1e-9) + above / (tried + SHOOTER_PADDING)
        volume = ((tried + 5) / (minutes + 50))[seat]
        expected = (volume * percentage[seat]).sum(2) / volume.sum(2)
        stints = stints.assign(
            **{f"{side}_{shot}_expected": expected[:, n] for n, side in enumerate(SIDES)}
        )
    return stints
