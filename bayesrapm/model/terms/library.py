"""Ready-made terms for `terms=`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from bayesrapm.data.cells import locate
from bayesrapm.data.games import game_years
from bayesrapm.data.names import player_names
from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.datasets import Groups, Json
from bayesrapm.errors import InputError, require_positive, require_type
from bayesrapm.model.forward import ForwardModel
from bayesrapm.model.index import Columns, pick
from bayesrapm.model.seasons import PlayerContext, roster
from bayesrapm.model.terms.base import Term
from bayesrapm.model.traits import categories

PAIR_JOIN = " & "


class _ByColumn(Term):
    def __init__(self, column: str, **settings: Any) -> None:
        require_type("column", column, str, "a column's name")
        self.column = column
        settings.setdefault("name", column)
        super().__init__(**settings)

    @property
    def reads_teams(self) -> bool:
        return self.column.endswith("team")

    def to_saved(self) -> Json:
        return super().to_saved() | {"column": self.column}

    @classmethod
    def from_saved(cls, saved: Json, forward: ForwardModel, groups: Groups) -> Self:
        return cls(saved["column"])


class Effect(_ByColumn):
    """An effect on the margin for each value of a column, such as each team, coach or arena.

    It is not part of any player's rating.

    Parameters
    ----------
    column
        "team" reads the pair `home_team` and `away_team`, and counts for the first and against the
        second. Any other such pair works too. A single column counts for the home side, so
        "home_team" gives each arena an effect, except at neutral sites. An empty cell has none.
    **settings
        `name`, `sd`, `over_time` and `drift_sd`, as for `Term`. The default name is the column's.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> model = br.RidgeRAPM(terms=[br.Effect("home_team", name="arena", sd=1)])
    >>> sorted(br.effects(model.fit(stints), "arena").index)
    ['Team 01', 'Team 02', 'Team 03', 'Team 04', 'Team 05', 'Team 06']
    """

    saved_kind = "effect"

    def reads(self, stints: Stints) -> list[str]:
        """The home and away columns, or the single one."""
        offered = [*stints.games, *stints.extra, "game_id"]
        for read in ([f"{side}_{self.column}" for side in SIDES], [self.column]):
            if set(read) <= set(offered):
                return read
        raise InputError(
            f"The effect {self.name} needs the columns home_{self.column} and away_{self.column}, "
            f"or one named {self.column}. These stints have {', '.join(offered)}."
        )

    def schedule_columns(self, stints: Stints) -> list[str]:
        return self.reads(stints)

    def evaluate(self, stints: Stints, context: PlayerContext) -> Columns:
        games = stints.games.reset_index()
        cells = [
            categories(stints.extra[name])
            if name in stints.extra
            else categories(games[name])[stints.game]
            for name in self.reads(stints)
        ]
        if self.column == "home_team":
            cells = [np.where(stints.at_home[stints.game], cells[0], "")]
        labels, positions = _factorize(np.array(cells))
        positions = positions if len(labels) else positions[:0]
        signs = np.array([[1.0], [-1.0]])[: len(positions)]
        return Columns(labels, positions.clip(0), signs * (positions >= 0))

    @property
    def rates_teams(self) -> bool:
        return self.column == "team"

    def lineup_columns(
        self, stints: Stints, teams: pd.Index, members: np.ndarray
    ) -> Columns | None:
        """Only a whole lineup has its team's effect."""
        if members.shape[1] < stints.lineups.shape[2] or not self.rates_teams:
            return None
        positions, labels = pd.factorize(teams)
        return Columns(labels, positions[None], np.ones((1, len(teams))))


class Pairs(Term):
    """An effect for two teammates being on court together, beyond the sum of their ratings.

    Parameters
    ----------
    min_possessions
        Only pairs who have played this many possessions together get an effect. In a model over
        time, it starts in the season in which they reach that number.
    **settings
        `name`, `sd`, `over_time` and `drift_sd`, as for `Term`. The default name is "pairs".

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> idata = br.RidgeRAPM(terms=[br.Pairs(min_possessions=500)]).fit(stints)
    >>> br.effects(idata, "pairs")["name"].iloc[0]
    'Player ... & Player ...'
    """

    name = "pairs"
    saved_kind = "pairs"
    counts_in_lineups = True
    why_empty = "No pair reached the min_possessions of {}, so it has no effects."
    # The first year of each pair that has an effect, by its label.
    since: Mapping[str, int]

    def __init__(self, min_possessions: float = 1000, **settings: Any) -> None:
        require_positive("min_possessions", min_possessions)
        self.min_possessions = min_possessions
        super().__init__(**settings)

    def bind_to_stints(self, stints: Stints, facets: Sequence[str], over_time: bool) -> list[Term]:
        year = game_years(stints.games)[stints.game]
        pairs = _pair_numbers(stints.lineups, stints)
        together = pd.Series(dtype=float)
        since: dict[str, int] = {}
        for each in np.unique(year) if over_time else [year[-1]]:
            rows = year == each if over_time else slice(None)
            codes, found = pd.factorize(pairs[rows].ravel())
            played = np.bincount(codes, stints.weight[rows].repeat(pairs[0].size), len(found))
            together = together.add(pd.Series(played, found), fill_value=0)
            enough = together.index[together >= self.min_possessions].to_numpy(np.int64)
            since = dict.fromkeys(_pair_labels(stints, enough), int(each)) | since
        return [self.copy_with(since=since)]

    def evaluate(self, stints: Stints, context: PlayerContext) -> Columns:
        labels, codes = _label_pairs(stints.lineups, stints)
        kept = np.array([self.since.get(label, np.inf) <= context.year for label in labels], bool)
        positions = np.where(kept, np.cumsum(kept) - 1, -1)[codes]
        # Few of a lineup's pairs have an effect, so the empty entries are moved aside and cut.
        positions = -np.sort(-positions)[..., : (positions >= 0).sum(-1).max(initial=0)]
        return Columns.of_lineups(labels[kept], positions)

    def lineup_columns(self, stints: Stints, teams: pd.Index, members: np.ndarray) -> Columns:
        labels, codes = _label_pairs(members, stints)
        return Columns(labels, codes.T, np.ones(codes.T.shape))

    def label_names(self, labels: pd.Index, context: PlayerContext) -> list[str]:
        ids = context.latest_roster.index
        named = dict(zip(ids.astype(str), player_names(context.players, ids), strict=True))
        return [PAIR_JOIN.join(named.get(p, p) for p in each.split(PAIR_JOIN)) for each in labels]

    def is_sequential(self, stints: Stints, context: PlayerContext) -> bool:
        """Which pairs have an effect follows from the whole season's possessions."""
        return False

    def to_saved(self) -> Json:
        return super().to_saved() | {"since": self.since}

    @classmethod
    def from_saved(cls, saved: Json, forward: ForwardModel, groups: Groups) -> Self:
        return cls().copy_with(since=saved["since"])


def _pair_numbers(lineups: np.ndarray, stints: Stints) -> np.ndarray:
    """A number for each pair of teammates, in place of the lineups' last axis."""
    first, second = np.triu_indices(lineups.shape[-1], 1)
    return lineups[..., first].astype(np.int64) * len(stints.player_ids) + lineups[..., second]


def _pair_labels(stints: Stints, pairs: np.ndarray) -> list[str]:
    # Sorted as text, so that a label does not depend on whether a table's ids are integers.
    ids = stints.player_ids.astype(str).to_numpy(object)
    members = zip(*(ids[each] for each in np.divmod(pairs, len(ids))), strict=True)
    return [PAIR_JOIN.join(sorted(pair)) for pair in members]


def _label_pairs(lineups: np.ndarray, stints: Stints) -> tuple[pd.Index, np.ndarray]:
    """The labels of the pairs in some lineups, and each pair's position in them."""
    pairs = _pair_numbers(lineups, stints)
    codes, found = pd.factorize(pairs.ravel(), sort=True)
    return pd.Index(_pair_labels(stints, found), dtype="str"), codes.reshape(pairs.shape)


class Group(_ByColumn):
    """A mean rating for each group of players, toward which its members are shrunk.

    The group's mean is part of its players' ratings. Offense and defense each get means and an sd
    of their own.

    Parameters
    ----------
    column
        A column of the players table, such as "position". A player with an empty cell is in no
        group. If the table has no "team", that name stands for the team that a player last played
        for in each season.
    **settings
        `name`, `sd`, `over_time` and `drift_sd`, as for `Term`. The default name is the column's.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> idata = br.RidgeRAPM(terms=[br.Group("team")]).fit(stints)
    >>> sorted(br.effects(idata, "team").index)
    ['Team 01', 'Team 02', 'Team 03', 'Team 04', 'Team 05', 'Team 06']
    """

    saved_kind = "group"

    def bind_to_stints(self, stints: Stints, facets: Sequence[str], over_time: bool) -> list[Term]:
        by_team = self.column == "team"
        if self.column not in stints.players and not (by_team and "home_team" in stints.games):
            known = ", ".join(map(str, stints.players)) or "no columns"
            raise InputError(
                f"The group {self.name} needs a column {self.column} in the players table, which "
                f"has {known}{', or stints that name their teams' if by_team else ''}."
            )
        if len(facets) == 1:
            return [self]
        return [self.copy_with(name=f"{self.name}_{facet}", facet=facet) for facet in facets]

    def reads_rosters(self, context: PlayerContext) -> bool:
        return self.column not in context.players

    def evaluate(self, stints: Stints, context: PlayerContext) -> Columns:
        if self.reads_rosters(context):
            # Someone with no roster this season is with the team that these stints show.
            fitted = context.rosters.get(context.year)
            teams = pd.concat([fitted, roster(stints)])[["last_team"]].rename(index=str)
            context = replace(context, rosters={context.year: teams[~teams.index.duplicated()]})
        labels, positions = _factorize(self._groups(stints.player_ids, context))
        slots = slice(None if len(labels) else 0)
        return Columns.of_lineups(labels, positions[stints.lineups[..., slots]])

    def loadings(self, ids: pd.Index, context: PlayerContext) -> pd.DataFrame:
        """Each player's group less the league's mix of groups, which stints cannot see."""
        own, mix = pd.Index(self._groups(ids, context), dtype="str"), self.mix(context)
        labels = mix.index.union(own.unique().drop("", "ignore"))
        members = locate(labels, own)[:, None] == np.arange(len(labels))
        return pd.DataFrame(members - mix.reindex(labels, fill_value=0).to_numpy(), ids, labels)

    def effect_baseline(self, labels: pd.Index, context: PlayerContext) -> np.ndarray:
        return self.mix(context).reindex(labels, fill_value=0).to_numpy()

    def mix(self, context: PlayerContext) -> pd.Series:
        """Each group's share of the season's possessions."""
        league = context.latest_roster
        groups = pd.Index(self._groups(league.index, context), dtype="str")
        possessions = league["possessions"].groupby(groups).sum()
        return (possessions / possessions.sum()).drop("", errors="ignore")

    def _groups(self, ids: pd.Index, context: PlayerContext) -> np.ndarray:
        if self.column in context.players:
            rows = locate(context.players.index, ids)
            return pick(categories(context.players[self.column]), rows, "")
        teams = np.full(len(ids), "", object)
        for year, each in context.rosters.items():
            if year <= context.year:
                rows = locate(each.index, ids)
                teams[rows >= 0] = each["last_team"].to_numpy(object)[rows[rows >= 0]]
        return teams


def _factorize(cells: np.ndarray) -> tuple[pd.Index, np.ndarray]:
    """The sorted labels among some text, and each cell's position in them, or -1 for ""."""
    positions, labels = pd.factorize(cells.ravel(), sort=True)
    empty = int(len(labels) and labels[0] == "")
    return pd.Index(labels[empty:], dtype="str"), positions.reshape(cells.shape) - empty
