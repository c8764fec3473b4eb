"""Cutting stints into seasons and folds, and what is known of the players in a season."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from bayesrapm.data.cells import locate
from bayesrapm.data.games import LONGEST_GAP, has_teams, in_last_share, number_teams
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.model.recent_play import RecentPlay

# Three expanding folds each validate on the next tenth; the last 15% of games is held back.
VALIDATION_CUTS = (0.55, 0.65, 0.75, 0.85)
FEWEST_TO_VALIDATE = 20

type Rosters = Mapping[int, pd.DataFrame]


@dataclass(frozen=True)
class PlayerContext:
    """What a term may know of players in the season `year`.

    `players` has their biographies, and `rosters` who played in each year. `load_play` gives their
    recent games, if the model reads those. It is a function so that a result need not unpack them.
    """

    players: pd.DataFrame
    rosters: Rosters
    year: int
    load_play: Callable[[], RecentPlay] | None = None
    # A morning in that season, in days since 1970. None stands for its end.
    day: int | None = None

    def at(self, year: int) -> Self:
        return replace(self, year=year)

    @property
    def latest_roster(self) -> pd.DataFrame:
        """This season's roster, or for a season that is not in the data the one before."""
        years = [year for year in self.rosters if year <= self.year]
        return self.rosters[max(years, default=min(self.rosters))]

    def part_played(self, possessions: np.ndarray | None = None) -> bool:
        """Whether this season's players have had under half the possessions of the last one's."""
        earlier = [year for year in self.rosters if year < self.year]
        own = self.latest_roster["possessions"] if possessions is None else possessions
        return bool(earlier) and own.sum() < self.rosters[earlier[-1]]["possessions"].sum() / 2


def roster(stints: Stints) -> pd.DataFrame:
    """A table by player_id of team, last_team, possessions, and `share` of a full season's."""
    players = len(stints.player_ids)
    slots = stints.lineups.reshape(len(stints), -1).T
    weight = stints.weight
    possessions = sum(np.bincount(slot, weight, players) for slot in slots)

    # By (game, player): 1 for the home side, 2 for the away side, and 0 for no appearance.
    side = np.zeros((len(stints.games), players), np.int8)
    start = stints.game.astype(np.intp) * players
    for number, slot in enumerate(slots):
        side.ravel()[start + slot] = 1 + number // stints.lineups.shape[2]
    game, player = np.divmod(np.flatnonzero(side.view(bool)), players)  # a view is not a copy
    full_season = np.bincount(player).max() * weight.sum() / len(stints.games)
    teams = _teams(stints, game, side[game, player] - 1, player)
    played = {"possessions": possessions, "share": possessions / full_season}
    return pd.DataFrame(teams | played, stints.player_ids)


def _teams(
    stints: Stints, game: np.ndarray, side: np.ndarray, player: np.ndarray
) -> dict[str, list[str] | np.ndarray]:
    """Each player's teams in the order joined, as "Nets, Suns", and the one played for last."""
    joined: list[list[str]] = [[] for _ in range(len(stints.player_ids))]
    last = np.full(len(joined), "", object)
    if has_teams(stints.games):
        codes, names = number_teams(stints.games)
        team, labels = codes[game, side], names.astype(str).to_numpy(object)
        player, team = player[team >= 0], team[team >= 0]
        for pair in pd.unique(player * len(labels) + team).tolist():
            joined[pair // len(labels)].append(labels[pair % len(labels)])
        last[player] = labels[team]  # of repeated places, the latest game's is written last
    return {"team": [", ".join(teams) for teams in joined], "last_team": last}


def with_debuts(roster: pd.DataFrame, earlier: Rosters) -> pd.DataFrame:
    seen = [locate(past.index, roster.index) >= 0 for past in earlier.values()]
    return roster.assign(debut=~np.any(seen, axis=0))


def player_season_labels(seasons: Mapping[str, pd.Index]) -> list[str]:
    """Labels such as "203999 2022-23", for each season's players or other labels."""
    return [f"{label} {season}" for season, labels in seasons.items() for label in labels.tolist()]


def last_season(stints: Stints) -> tuple[str, int]:
    """The label and year of the latest season. A table that names none has label "" and year 0."""
    games = stints.games
    return (games["season"].iloc[-1], int(games["year"].iloc[-1])) if "year" in games else ("", 0)


def season_index(stints: Stints) -> np.ndarray:
    """Each stint's position in `stints.seasons`, or 0 throughout if the table names none."""
    if "season" not in stints.games:
        return np.zeros(len(stints), np.intp)
    return pd.factorize(stints.games["season"])[0][stints.game]


def each_season(stints: Stints) -> Iterator[Stints]:
    games = stints.games
    if "year" in games:
        require_calendar(games)
        years = games["year"].to_numpy()
        yield from (stints.take_games(years == year) for year in np.unique(years))
    elif "date" in games and (games["date"].iloc[-1] - games["date"].iloc[0]).days > 366:
        raise InputError("These stints span more than a year. Add a season column to divide them.")
    else:
        yield stints


def require_calendar(games: pd.DataFrame) -> None:
    """Refuse season labels whose numbers cannot be counting seasons."""
    firsts = games.drop_duplicates("season")
    labels, gaps = firsts["season"].tolist(), np.diff(firsts["year"])
    faults = {
        "have the same number": gaps == 0,
        f"are numbered over {LONGEST_GAP} apart": gaps > LONGEST_GAP,
    }
    if "date" in games:
        days_apart = firsts["date"].diff().dt.days[1:]
        faults["are numbered against the order of their dates"] = days_apart < 0
    for fault, found in faults.items():
        if found.any():
            earlier, later = labels[np.argmax(found) :][:2]
            raise InputError(
                f"Seasons {earlier!r} and {later!r} {fault}. Label each season by its year, as "
                "2022-23 or 2022, or count them 1, 2, 3."
            )


def validation_cuts(stints: Stints) -> np.ndarray | None:
    """The stint at which each fold ends, always between dates; None if there are too few."""
    games = stints.games
    few_dates = "date" in games and games["date"].nunique() < 5
    if not stints.has_games or len(games) < FEWEST_TO_VALIDATE or few_dates:
        return None
    # Few dates can make two cuts fall together, which leaves fewer folds.
    cuts = np.unique([np.argmax(in_last_share(games, 1 - share)) for share in VALIDATION_CUTS])
    return np.searchsorted(stints.game, cuts) if len(cuts) > 1 else None
