"""Who is expected to play in games to come, and for how long.

Those games are written as stints, so every term forecasts them as it would any others.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from bayesrapm.data.appearances import KEY_STRIDE, Appearances, FadedSums
from bayesrapm.data.cells import locate
from bayesrapm.data.games import FACTS, REST, game_days, teams_by_side
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.forecasting.pace import Calendar, expected_pace, game_length
from bayesrapm.forecasting.resolve import Absences, Resolver, game_scopes
from bayesrapm.model.seasons import roster
from bayesrapm.results.result import Result

# The most that anyone is expected to play, unless the roster is too short for that.
FULL_SHARE = 0.8
# After this many half-lives a game's weight is lost in rounding, so it need not be read.
_FORGOTTEN = 45


class Recency(NamedTuple):
    """How earlier games are weighed to predict a player's share of a game's minutes.

    Each record starts with `padding` games at `unseen_share`, and halves every `half_life` days. A
    team that has no roster has the players of its `recent_games`. One who has just missed m games
    may still be out, so their share is multiplied by exp(−`absence` √m).
    """

    half_life: float
    padding: float
    unseen_share: float
    recent_games: int
    absence: float


TONIGHT = Recency(half_life=20, padding=0.001, unseen_share=0.2, recent_games=10, absence=1)
SEASON = Recency(half_life=1000, padding=5, unseen_share=0.1, recent_games=30, absence=0.3)


@dataclass(frozen=True)
class Outlook:
    """What is known ahead of some `games`. Each is forecast from the days before its morning.

    Attributes
    ----------
    appearances, played
        The games that have been played.
    games
        As `Stints.games`. Any further columns become the stints' `extra`.
    rosters
        From `Resolver.rosters`. A team with no row for a game has its recent players.
    out
        The ids of players who play in none of the games.
    mornings
        The date on which each game is forecast; by default its own.
    game_minutes
        The length of a game, by which the rosters' minutes are divided.
    """

    appearances: Appearances
    games: pd.DataFrame
    rosters: pd.DataFrame
    played: Stints
    out: Collection[object] = ()
    mornings: np.ndarray | None = None
    game_minutes: float | None = None
    recency: Recency = TONIGHT

    @classmethod
    def of(
        cls,
        result: Result,
        resolver: Resolver,
        games: pd.DataFrame,
        out: Absences = (),
        game_minutes: float | None = None,
    ) -> Self:
        """The outlook for games from `resolver`, with the user's rosters and absences."""
        rosters = resolver.rosters(games)
        absent = resolver.absences(out, games, rosters)
        return cls(result.appearances, games, rosters, result.stints, absent, None, game_minutes)

    def require_enough_players(self) -> Self:
        counts = np.bincount(self._available["side"], minlength=2 * len(self.games))
        if counts.min() < self._size:
            short = counts.argmin()
            raise InputError(
                f"{teams_by_side(self.games)[short]} has {counts[short]} players for game "
                f"{self.games.index[short // 2]}, and needs {self._size}. List all who can play in "
                "the rosters."
            )
        return self

    def shares(self, tilt: Callable[[pd.Index], np.ndarray] | None = None) -> pd.DataFrame:
        """Each player's share of each game, in columns side, player_id and share.

        Sides are numbered as in `Calendar`. `tilt` maps ids to additions to their log-odds.
        """
        table, past = self._available, self.appearances
        side = table["side"].to_numpy()
        code, ids = pd.factorize(table["player_id"], sort=True)
        player = locate(past.player_ids, ids)[code]
        day = self._sides["day"].to_numpy()[side]
        missed = past.games_missed(player, self._games_by_morning, side // 2, side % 2)
        usual = usual_shares(past, player, day, missed, self.recency)
        usual *= np.exp(-self.recency.absence * np.sqrt(missed) * ~table["listed"].to_numpy())
        given = table["minutes"].to_numpy(float) / game_length(self.played, self.game_minutes)
        share = fill_the_floor(usual, given, side, self._size, tilt(ids)[code] if tilt else 0)
        # Those who play most come first, so that in `stints` they overlap as starters do.
        order = np.lexsort([code, -share.round(9), side])
        return table[["side", "player_id"]].assign(share=share).iloc[order]

    def stints(self, tilt: Callable[[pd.Index], np.ndarray] | None = None) -> Stints:
        """A few stints for each game, without points, in which everyone plays their share."""
        table, games = self.require_enough_players().shares(tilt), self.games
        share, side = table["share"].to_numpy(), table["side"].to_numpy()
        game, part, rows = cut_into_stints(share, side, self._size)
        code, ids = pd.factorize(table["player_id"], sort=True)
        team, day = self._sides[["team", "day"]].to_numpy().T
        possessions = expected_pace(self.played, self._calendar, team, day[::2])[game] * part
        games = games if "season" in games else games.drop(columns="year", errors="ignore")
        facts = games.columns.intersection([*FACTS, "year", *REST])
        return Stints(
            ids.rename("player_id"),
            np.sort(code[rows]).astype(np.int32),
            np.column_stack([possessions, possessions]),
            None,
            game.astype(np.int32),
            games[facts],
            games.drop(columns=facts).iloc[game].reset_index(drop=True),
            self.played.players,
            self.played.has_home,
        )

    @cached_property
    def _available(self) -> pd.DataFrame:
        """Columns side, player_id, minutes, and whether the player is `listed` or only recent."""
        scopes = game_scopes(self.games)
        table = _listed_players(self.rosters, teams_by_side(self.games), scopes).assign(listed=True)
        # A list of only those who are out leaves a team the rest of its recent players.
        unlisted = self._sides[~self._sides["side"].isin(table["side"][table["minutes"] != 0])]
        if len(unlisted):
            recent = self._recent_players(unlisted)
            moved = _is_listed(self.rosters, scopes, recent)
            table = pd.concat([table, recent[~moved].assign(listed=False)])
        return table[~table["player_id"].isin(self.out) & (table["minutes"] != 0)]

    def _recent_players(self, sides: pd.DataFrame) -> pd.DataFrame:
        """These `_sides`, once for each player_id whose last game was a recent one of the team."""
        past, calendar = self.appearances, self._calendar
        team, day = sides[["team", "day"]].drop_duplicates().to_numpy().T
        first, end = calendar.position(team, -KEY_STRIDE // 2), calendar.position(team, day)
        # `asked` follows each team and day to its recent games, and then to their appearances.
        asked, place = _ranges(first.clip(end - self.recency.recent_games), end)
        game, side = np.divmod(calendar.side[place], 2)
        which, row = _ranges(*past.game.searchsorted(np.array([game, game + 1])))
        own = past.side[row] == side[which]
        asked, row = asked[which[own]], row[own]
        last = past.day[row] == past.last_day(past.player[row], day[asked])
        asked, ids = asked[last], past.player_ids[past.player[row[last]]]
        return sides.merge(pd.DataFrame({"team": team[asked], "day": day[asked], "player_id": ids}))

    @cached_property
    def _sides(self) -> pd.DataFrame:
        """Each side, with its team in the calendar and the day before which games count."""
        team = self._calendar.teams.get_indexer(teams_by_side(self.games))
        # Nothing fades once the games run out, so a distant game gets the same minutes as the next.
        day = self._calendar.morning_after(game_days(self._games_by_morning)).repeat(2)
        return pd.DataFrame({"side": np.arange(len(team)), "team": team, "day": day})

    @cached_property
    def _calendar(self) -> Calendar:
        return Calendar(self.played.games)

    @property
    def _games_by_morning(self) -> pd.DataFrame:
        return self.games if self.mornings is None else self.games.assign(date=self.mornings)

    @property
    def _size(self) -> int:
        return self.played.lineups.shape[2]


def latest_roster(played: Stints) -> pd.DataFrame:
    """The last season's roster, even in a fit that pools its seasons."""
    return roster(played.select(season=played.seasons[-1]) if played.seasons else played)


def _listed_players(rosters: pd.DataFrame, teams: np.ndarray, scopes: np.ndarray) -> pd.DataFrame:
    """The rosters' players for each side. Of a player's rows, that of narrowest scope counts."""
    side = np.tile(np.arange(len(teams)), len(scopes))
    sides = pd.DataFrame({"side": side, "team": teams[side], "scope": scopes.repeat(2)})
    table = sides.merge(rosters)
    return table.drop_duplicates(["side", "player_id"])[["side", "player_id", "minutes"]]


def _is_listed(rosters: pd.DataFrame, scopes: np.ndarray, players: pd.DataFrame) -> np.ndarray:
    """Whether the rosters place each player_id with some team, at the time of that side's game."""
    if rosters.empty:
        return np.zeros(len(players), bool)
    asked = [scopes[:, players["side"] // 2].ravel(), np.tile(players["player_id"], len(scopes))]
    found = pd.MultiIndex.from_arrays(asked).isin(rosters.set_index(["scope", "player_id"]).index)
    return found.reshape(len(scopes), -1).any(0)


def _ranges(starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each number in the ranges from `starts` to `ends`: which range it is in, and itself."""
    lengths = ends - starts
    which = np.arange(len(starts)).repeat(lengths)
    return which, np.arange(len(which)) + (ends - np.cumsum(lengths))[which]


def usual_shares(
    past: Appearances, player: np.ndarray, day: np.ndarray, missed: np.ndarray, recency: Recency
) -> np.ndarray:
    """Each player's usual share on a `day`, having just `missed` games, whoever else is listed.

    A fringe player who misses a game was probably not picked, and a star was probably hurt. So
    missed games count against a player in proportion to how far they are from a full share.
    """
    rows = np.flatnonzero(past.day > day.min() - _FORGOTTEN * recency.half_life)
    rows = rows[np.isin(past.player[rows], player)]
    who = past.player[rows]
    gaps = past.games_missed(who, past.games, past.game[rows], past.side[rows])
    values = np.column_stack([past.share[rows], np.ones(len(rows)), gaps])
    sums = FadedSums(who, past.day[rows], values, recency.half_life)
    shares, games, gaps = sums.before(player, day).T
    games = games + recency.padding
    gaps = gaps + missed
    share = (shares + recency.unseen_share * recency.padding) / games
    return share * (1 - gaps / (games + gaps) * (1 - share / FULL_SHARE).clip(0))


def fill_the_floor(
    usual: np.ndarray, given: np.ndarray, side: np.ndarray, size: int, tilt: np.ndarray | float = 0
) -> np.ndarray:
    """Shares that add up to `size` on each side. `given` is NaN where a share is to be found.

    Those players' log-odds, plus any `tilt`, shift together, so an absent star's time goes mostly
    to the middle of the rotation, who have room for it. Given shares change only if the rest cannot
    make up the difference, and then in proportion.
    """
    free, shares = np.isnan(given), np.nan_to_num(given).clip(max=1)
    count = np.bincount(side, free)
    room = (size - np.bincount(side, shares)).clip(0, count)
    ceiling = np.maximum(FULL_SHARE, room / count.clip(1))[side[free]]
    odds = (logit((usual / FULL_SHARE).clip(0.001, 0.98)) + tilt)[free]
    fixed = shares[~free]
    shares[free] = _shift_to_total(lambda shift: ceiling * expit(odds + shift), side[free], room)
    shares[~free] = _shift_to_total(
        lambda shift: np.minimum(fixed * np.exp(shift), 1), side[~free], size - room
    )
    return shares


def _shift_to_total(
    shares: Callable[[np.ndarray], np.ndarray], side: np.ndarray, total: np.ndarray
) -> np.ndarray:
    """Bisect for the shift of each side at which its shares add up to its total."""
    if not len(side):
        return np.empty(0)
    shift = np.zeros(len(total))
    for step in 32 * 0.5 ** np.arange(48):
        shift += np.where(np.bincount(side, shares(shift[side]), len(total)) < total, step, -step)
    return shares(shift[side])


def cut_into_stints(
    share: np.ndarray, side: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Stints in which everyone plays exactly their share. The rows must be sorted by `side`.

    Each side's shares are laid end to end and wrapped onto its places, a game long each, and the
    game is cut wherever a place changes hands. No share is over 1, so nobody is in two places.

    Returns each stint's game, its part of that game, and the rows on court by (stint, side, slot).
    """
    ends = pd.Series(share).groupby(side).cumsum().to_numpy()
    games = side[-1] // 2 + 1
    game = np.append(side // 2, np.arange(games))
    cut = np.append(ends % 1, np.ones(games))
    order = np.lexsort([cut, game])
    game, cut = game[order], cut[order]
    length = cut - np.where(np.diff(game, prepend=-1) > 0, 0, np.roll(cut, 1))
    game, cut, length = (each[length > 1e-9] for each in (game, cut, length))
    places = (2 * size * game + cut - length / 2)[:, None] + np.arange(2 * size)
    return game, length, np.searchsorted(side * size + ends, places).reshape(-1, 2, size)
