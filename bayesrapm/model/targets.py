"""What a model rates players on: points, or any other count that a table has for each side.

Points can be adjusted for luck: makes beyond what the shooters' earlier games lead one to expect.
"""

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd

from bayesrapm.data.appearances import FadedSums, number_appearances
from bayesrapm.data.cells import locate
from bayesrapm.data.games import TEAMS, day_numbers, has_teams
from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.errors import InputError
from bayesrapm.io.game_logs import GameLogs
from bayesrapm.model.seasons import season_index

# The points for each kind of shot.
SHOTS = {"ft": 1, "fg2": 2, "fg3": 3}
# A percentage starts from this many attempts at the league's. Half-lives are in days.
TEAM_PADDING, SHOOTER_PADDING = 500, 250
SHOOTER_HALF_LIFE, LEAGUE_SHOOTING_HALF_LIFE = 1000, 120
type Tallies = str | Sequence[str] | Mapping[str, float]
OPPONENT = "opponent_"


@dataclass(frozen=True)
class Target:
    """A count to rate players on in place of points, for a model's `target`.

    Ratings are then in that count per 100 chances. The stints need a pair of columns for each
    tally that you name: "oreb" stands for `home_oreb` and `away_oreb`.

    Parameters
    ----------
    count, per
        What is counted, and the chances at it. Each is a tally's name, a list of tallies to add, or
        a dict of their weights. A name such as "opponent_dreb" is the other side's tally.
    higher_is_better
        False for a count that the side with the ball tries to avoid. Its sign is then reversed, so
        that a higher rating is still better.
    name
        The units, for the titles of figures.
    luck
        For a count of points, a dict by kind of shot: "ft", "fg2" or "fg3". Of the points scored
        above or below expectation on those shots, this share is taken out as luck.

    Examples
    --------
    >>> import numpy as np
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> home, away = np.random.default_rng(1).poisson(0.2 * stints.possessions).T
    >>> stints = stints.assign(home_fouls=home, away_fouls=away)
    >>> fouls = br.Target("fouls", higher_is_better=False)
    >>> fouls.name
    'fouls per 100 possessions'
    >>> len(br.ratings(br.RidgeRAPM(0.3, target=fouls).fit(stints))) == len(stints.player_ids)
    True
    """

    count: Tallies
    per: Tallies = "possessions"
    _: KW_ONLY
    higher_is_better: bool = True
    name: str = ""
    luck: Mapping[str, float] = field(default_factory=dict)

    # What `measure` finds in a league: the count per chance, the chances per possession, and the
    # noise of one chance over that of one possession's points. Priors in points scale by the last.
    rate = 0.0
    pace = 1.0
    unit = 1.0

    def __post_init__(self) -> None:
        for role in ("count", "per"):
            given = getattr(self, role)
            listed = [given] if isinstance(given, str) else given
            weights = dict.fromkeys(listed, 1.0) if isinstance(listed, Sequence) else listed
            if not (weights and isinstance(weights, Mapping)) or not all(
                isinstance(tally, str) and isinstance(weight, Real)
                for tally, weight in weights.items()
            ):
                raise InputError(
                    f"{role} must be a tally's name, a list of them, or a dict of their weights; "
                    f"got {given!r}."
                )
            object.__setattr__(self, role, {t: float(weight) for t, weight in weights.items()})
        for shot, share in self.luck.items():
            if shot not in SHOTS or not 0 <= share <= 1:
                raise InputError(
                    f"luck gives {', '.join(SHOTS)} a share from 0 to 1; got {self.luck}."
                )
        default = f"{' + '.join(self.count)} per 100 {' + '.join(self.per)}"
        object.__setattr__(self, "name", self.name or default)

    def measure(self, stints: Stints) -> Self:
        """The target with the size that it has in these stints."""
        counts, chances = self.counts(stints), self.chances(stints)
        if self.is_points:
            return self.with_size(float(counts.sum() / chances.sum()), 1.0, 1.0)
        rate, noise = _rate_and_noise(counts, chances)
        if not noise:
            raise InputError(f"{self.name} never varies, so there is nothing to estimate.")
        unit = noise / _rate_and_noise(_tally(stints, "points"), stints.possessions)[1]
        return self.with_size(rate, float(chances.sum() / stints.possessions.sum()), unit)

    def with_size(self, rate: float, pace: float, unit: float) -> Self:
        other = copy.copy(self)
        vars(other).update(rate=rate, pace=pace, unit=unit)
        return other

    @property
    def per_possession(self) -> bool:
        return self.per == {"possessions": 1}

    @property
    def is_points(self) -> bool:
        return self.count == {"points": 1} and self.per_possession and self.higher_is_better

    @property
    def sign(self) -> int:
        return 1 if self.higher_is_better else -1

    @property
    def level(self) -> float:
        """The league's count per 100 chances."""
        return 100 * self.rate

    @property
    def columns(self) -> list[str]:
        """The columns of a table that the target reads."""
        shots = [f"{shot}{part}" for shot in self.luck for part in ("m", "a", "_expected")]
        tallies = (*self.count, *self.per, *shots)
        return [f"{side}_{tally.removeprefix(OPPONENT)}" for tally in tallies for side in SIDES]

    def counts(self, stints: Stints) -> np.ndarray:
        """The counts by (stint, side), with the sign that makes higher better."""
        counts = _total(stints, self.count)
        counts = counts - _lucky_points(stints, self.luck) if self.luck else counts
        return counts if self.higher_is_better else -counts

    def chances(self, stints: Stints) -> np.ndarray:
        chances = _total(stints, self.per)
        if chances.min() < 0 or not chances.any():
            raise InputError(
                f"The chances at {self.name} must be positive in some stint, and negative in none."
            )
        return chances

    def margin(self, stints: Stints) -> np.ndarray:
        """The home side's count less the away side's, as it is fitted.

        Possessions alternate, but other chances do not. Having more of those earns nothing.
        """
        counts = self.counts(stints)
        if not self.per_possession:
            counts = counts - self.rate * self.chances(stints)
        return counts[:, 0] - counts[:, 1]

    def outcomes(self, stints: Stints, by: str = "game") -> np.ndarray:
        """The margins that forecasts predict, luck included: by game, or by stint per 100."""
        margin = stints.margin if self.is_points else self.margin(stints)
        if by == "game":
            return np.bincount(stints.game, margin)
        return 100 * margin / self.exposure(stints)

    def exposure(self, stints: Stints) -> np.ndarray:
        """The chances that each side can expect in each stint."""
        return self.pace * stints.weight


def _rate_and_noise(counts: np.ndarray, chances: np.ndarray) -> tuple[float, float]:
    rate, had = counts.sum() / chances.sum(), chances > 0
    return float(rate), float(np.sqrt(np.mean((counts - rate * chances)[had] ** 2 / chances[had])))


def _total(stints: Stints, weights: Tallies) -> np.ndarray:
    assert isinstance(weights, Mapping)
    parts = [_tally(stints, t) if w == 1 else w * _tally(stints, t) for t, w in weights.items()]
    return sum(parts[1:], parts[0])


def _tally(stints: Stints, name: str) -> np.ndarray:
    """A count by (stint, side)."""
    if name.startswith(OPPONENT):
        return _tally(stints, name.removeprefix(OPPONENT))[:, ::-1]
    if name in ("points", "possessions") and (own := getattr(stints, name)) is not None:
        return own
    columns = [f"{side}_{name}" for side in SIDES]
    if not set(columns) <= set(stints.extra):
        raise InputError(f"The target needs the columns {' and '.join(columns)} in the stints.")
    return np.column_stack([column_numbers(stints, column, column) for column in columns])


def column_numbers(stints: Stints, column: str, called: str) -> np.ndarray:
    """Read one of the stints' further columns as numbers. An error names it as `called`."""
    cells = stints.extra[column]
    values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    if not np.isfinite(values).all():
        row = int(np.argmin(np.isfinite(values)))
        raise InputError(
            f"{called} must be a number in every stint; got {cells.iloc[row]!r} in game "
            f"{stints.games.index[stints.game[row]]}."
        )
    return values


_POINTS = "points per 100 possessions"
TARGETS = {
    "points": Target("points", name=_POINTS),
    "luck_adjusted": Target("points", name=_POINTS, luck={"ft": 0.5, "fg3": 0.3}),
    "shooting": Target(
        {"fg2m": 1, "fg3m": 1.5}, ["fg2a", "fg3a"], name="points of effective field goal percentage"
    ),
    "turnovers": Target("tov", higher_is_better=False, name="turnovers per 100 possessions"),
    "rebounding": Target("oreb", ["oreb", "opponent_dreb"], name="rebounds per 100 chances"),
    "free_throws": Target("ftm", name="free throws made per 100 possessions"),
}
POINTS = TARGETS["points"]


def _lucky_points(stints: Stints, shares: Mapping[str, float]) -> np.ndarray:
    """Lucky points by (stint, side). Columns like `home_fg3_expected` may give the percentages."""
    points = np.zeros((len(stints), 2))
    for shot, share in shares.items():
        made, tried = _tally(stints, f"{shot}m"), _tally(stints, f"{shot}a")
        if f"home_{shot}_expected" in stints.extra:
            expected = _tally(stints, f"{shot}_expected")
        else:
            expected = _teams_percentages(stints, made, tried)
        points += share * SHOTS[shot] * (made - expected * tried)
    return points


def _teams_percentages(stints: Stints, made: np.ndarray, tried: np.ndarray) -> np.ndarray:
    """Each side's shooting percentage in the season's earlier games, padded with the league's."""
    games, starts = stints.games, np.unique(stints.game, return_index=True)[1]
    season = season_index(stints)[starts].repeat(2)
    shots = pd.DataFrame(np.add.reduceat(np.stack([made, tried], -1), starts).reshape(-1, 2))
    league = shots.groupby(season).cumsum().to_numpy()[1::2].repeat(2, axis=0)
    own = 0 * league
    if has_teams(games):
        teams = games[list(TEAMS)].fillna("").to_numpy().ravel()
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
    seat, game, _, player = number_appearances(stints)
    key, ids = pd.factorize(table["player_id"])
    day, asked = day_numbers(table["date"]), day_numbers(stints.games["date"])[game]
    for shot in shots:
        counts = table[[f"{shot}m", f"{shot}a"]].fillna(0).to_numpy()
        sums = FadedSums(0 * key, day, counts, LEAGUE_SHOOTING_HALF_LIFE)
        # Through the day itself, so that the first day has a percentage too.
        then, now = (sums.before(0 * each, each + 1) for each in (day, asked))
        above = counts[:, 0] - counts[:, 1] * then[:, 0] / then[:, 1].clip(1e-9)
        by_game = np.column_stack([above, counts[:, 1], table["minutes"]])
        own = FadedSums(key, day, by_game, SHOOTER_HALF_LIFE)
        above, tried, minutes = own.before(locate(ids, stints.player_ids)[player], asked).T
        percentage = now[:, 0] / now[:, 1].clip(1e-9) + above / (tried + SHOOTER_PADDING)
        volume = ((tried + 5) / (minutes + 50))[seat]
        expected = (volume * percentage[seat]).sum(2) / volume.sum(2)
        columns = {f"{side}_{shot}_expected": expected[:, n] for n, side in enumerate(SIDES)}
        stints = stints.assign(**columns)
    return stints
