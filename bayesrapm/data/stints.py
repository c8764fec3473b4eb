"""The stint table: who was on the floor, for how long, and what was scored."""

import hashlib
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import bayesrapm
from bayesrapm.data import games as selection
from bayesrapm.data.choices import RowChoice, evaluate_expression, write_out_variables
from bayesrapm.data.games import (
    FACTS,
    FLAGS,
    SCORES,
    SHORTEST_GAME,
    Day,
    OneOrMore,
    apply_given_rest,
    best_scores,
    empty_scores,
    scores_of_games,
)
from bayesrapm.data.lead import in_play_order, lead_from_margins, looks_filtered
from bayesrapm.errors import InputError

if TYPE_CHECKING:
    from bayesrapm.io.tables import ArrowFrame

SIDES = ("home", "away")


@dataclass(frozen=True, eq=False, repr=False)
class Stints:
    """The data that every model takes: stretches of games in which no player was substituted.

    Get one from `read_stints`, `Stints.from_frame`, `download` or `simulate`. Its stints have been
    checked and are in time order. Methods such as `select` return a new one.

    Attributes
    ----------
    player_ids
        The sorted ids of everyone who appears.
    lineups
        Positions in `player_ids`, as int32 of shape (stint, side, slot). Side 0 is home.
    possessions, points
        Floats of shape (stint, side). A table that is only for prediction has no points.
    game
        The position in `games` of each stint's game. It never decreases.
    games
        By `game_id`, in time order. Each column is there only if it is known: `season` with its
        `year` (consecutive seasons differ by one), `date`, `home_team` and `away_team`, and the
        booleans `neutral`, `playoffs`, `outside_standings`, `home_back_to_back` and
        `away_back_to_back`.
    extra
        The table's other columns, a row per stint.
    players
        Biographies by `player_id`, which may cover other players too.
    has_home
        False when the table does not say who was at home, so that the sides are arbitrary.
    left_out
        How many rows of the source were left out, by cause.
    lead
        The home side's lead as each stint begins, counting rows that were left out or filtered
        away. None if the table cannot give it.
    importance
        How many times each stint counts in a fit. None means once.
    has_games
        False when the table has no game ids. Each row of `games` then stands in for all the
        stints that agree on its columns.
    sources
        The names of the files that were read, without their folders.
    scores
        By `game_id`, the real `home_score` and `away_score` where they are known, and the `margin`.
        It may have games that have no stints.
    choices
        Each `filter` and weight that has been applied, so that `update` can apply it again.
    margin_only
        True when the table gave only margins, so that `points` are stand-ins with those margins.
    embedded_players
        True when `players` came with a file or a download, and not from a table of your own.

    Examples
    --------
    >>> stints = br.simulate(teams=4, games=10, random_seed=1).stints
    >>> len(stints.games), stints.lineups.shape[1:]
    (20, (2, 5))
    >>> stints.frame.filter(like="points").columns.tolist()
    ['home_points', 'away_points']
    """

    player_ids: pd.Index
    lineups: np.ndarray
    possessions: np.ndarray
    points: np.ndarray | None
    game: np.ndarray
    games: pd.DataFrame
    extra: pd.DataFrame
    players: pd.DataFrame
    has_home: bool = True
    left_out: Mapping[str, int] = field(default_factory=dict)
    lead: np.ndarray | None = None
    importance: np.ndarray | None = None
    has_games: bool = True
    sources: tuple[str, ...] = ()
    scores: pd.DataFrame = field(default_factory=empty_scores)
    choices: tuple[RowChoice, ...] = ()
    margin_only: bool = False
    embedded_players: bool = False

    @staticmethod
    def from_frame(frame: "ArrowFrame", **options: Any) -> "Stints":
        """Make stints from a table in memory, as `read_stints` does from a file.

        Parameters
        ----------
        frame
            A pandas or Polars frame, in any layout that `read_stints` accepts.
        **options
            `players`, `columns`, `schedule`, `pace`, `strict` and `max_left_out`, as for
            `read_stints`.

        Returns
        -------
        Stints
            The table's usable rows, in time order.

        Examples
        --------
        >>> import pandas as pd
        >>> lineups = {"home_lineup": ["1-2-3-4-5", "1-2-3-4-6"], "away_lineup": "11-12-13-14-15"}
        >>> possessions = {"home_possessions": [10, 5], "away_possessions": [10, 5]}
        >>> points = {"home_points": [12, 4], "away_points": [9, 6]}
        >>> stints = br.Stints.from_frame(pd.DataFrame(lineups | possessions | points))
        >>> stints.target.tolist()  # the home margin per 100 possessions
        [30.0, -40.0]
        """
        return bayesrapm.read_stints([frame], **options)

    def __len__(self) -> int:
        return len(self.game)

    def __repr__(self) -> str:
        seasons = f", {len(self.seasons)} seasons" if len(self.seasons) > 1 else ""
        games = f"{len(self.games):,} games, " if self.has_games else ""
        return f"<Stints: {len(self):,} stints, {games}{len(self.player_ids):,} players{seasons}>"

    @property
    def seasons(self) -> list[str]:
        """Season labels in time order; empty if the table names none."""
        return list(self.games["season"].unique()) if "season" in self.games else []

    @property
    def at_home(self) -> np.ndarray:
        """Whether each game's home side was really at home."""
        neutral = self.games["neutral"].to_numpy(bool) if "neutral" in self.games else False
        return np.full(len(self.games), self.has_home) & np.logical_not(neutral)

    @property
    def weight(self) -> np.ndarray:
        """Possessions per side: w = (home_possessions + away_possessions) / 2."""
        return (self.possessions[:, 0] + self.possessions[:, 1]) / 2

    @property
    def game_weight(self) -> np.ndarray:
        """Possessions per side in each game."""
        return np.bincount(self.game, self.weight)

    @property
    def margin(self) -> np.ndarray:
        """Home points minus away points."""
        if self.points is None:
            raise InputError("These stints have no home_points and away_points columns.")
        return self.points[:, 0] - self.points[:, 1]

    @property
    def target(self) -> np.ndarray:
        """The home margin per 100 possessions."""
        return 100 * self.margin / self.weight

    @property
    def digest(self) -> str:
        """SHA-256 of the games, lineups, possessions, points and any importance."""
        sha = hashlib.sha256()
        for labels in (self.player_ids, self.games.index):
            sha.update(repr(labels.tolist()).encode())
        for values in (self.game, self.lineups, self.possessions, self.points, self.importance):
            if values is not None:
                sha.update(np.ascontiguousarray(values).data)
        return sha.hexdigest()

    @property
    def frame(self) -> pd.DataFrame:
        """The table in the stint layout, which `from_frame` turns back into these stints."""
        scores = self.scores[SCORES].drop(columns=self.extra.columns, errors="ignore")
        games = self.games.filter(FACTS).join(scores.dropna(axis=1, how="all"))
        games = games.reset_index(drop=not self.has_games)
        columns: dict[str, Any] = {} if self.has_home else {"has_home": False}
        for side, name in enumerate(SIDES):
            for slot, players in enumerate(self.lineups[:, side].T, start=1):
                columns[f"{name}_{slot}"] = self.player_ids[players]
        columns["home_possessions"], columns["away_possessions"] = self.possessions.T
        if self.points is not None and self.margin_only:
            columns["margin"] = self.margin
        elif self.points is not None:
            columns["home_points"], columns["away_points"] = self.points.T
        if not self._rows_give_lead():  # a blank column then says that there is none
            columns["lead"] = np.nan if self.lead is None else self.lead
        if self.importance is not None:
            columns["importance"] = self.importance
        return games.iloc[self.game].reset_index(drop=True).assign(**columns).join(self.extra)

    def _rows_give_lead(self) -> bool:
        """Whether reading these rows alone would arrive at the same lead, or likewise at none."""
        if (
            self.points is None
            or not self.has_games
            or not in_play_order(self.game, self.lineups, self.weight, self.extra)
            or looks_filtered(self.game, self.weight)
        ):
            return self.lead is None
        from_rows = lead_from_margins(self.margin, self.game)
        return self.lead is not None and np.allclose(self.lead, from_rows)

    def select(
        self,
        *,
        season: OneOrMore | None = None,
        start: Day | None = None,
        end: Day | None = None,
        games: OneOrMore | None = None,
        playoffs: bool | None = None,
    ) -> Self:
        """Choose whole games by season, date or id.

        Parameters
        ----------
        season
            A label from `seasons`, or a list of them.
        start, end
            The first and last dates to keep, such as "2023-01-31".
        games
            A game's id, or a list of them.
        playoffs
            True for the playoffs alone, or False for the regular season alone.

        Returns
        -------
        Stints
            The games that meet every condition given.

        Examples
        --------
        >>> stints = br.simulate(teams=4, games=10, seasons=2, random_seed=1).stints
        >>> latest = stints.select(season="2001-02")
        >>> len(stints.games), len(latest.games)
        (40, 20)
        """
        keep = np.ones(len(self.games), dtype=bool)
        if season is not None:
            keep &= selection.in_seasons(self.games, season)
        keep &= selection.in_dates(self.games, start, end)
        if games is not None:
            require_games(self, "Selecting games")
            keep &= selection.in_ids(self.games, games)
        if playoffs is not None:
            keep &= selection.in_playoffs(self.games) == playoffs
        if not keep.any():
            raise InputError(f"No games match the selection{_date_span(self.games)}.")
        chosen = self.take_games(keep)
        if chosen.scores.empty or (start is None and end is None):
            return chosen
        return replace(chosen, scores=chosen.scores[selection.in_dates(chosen.scores, start, end)])

    def split(self, test: float = 0.15) -> tuple[Self, Self]:
        """Split the games into earlier ones to fit and later ones to test on.

        Parameters
        ----------
        test
            About what share of the games to test on. The games of one date stay together.

        Returns
        -------
        tuple of Stints
            The earlier games, and the later ones.

        Examples
        --------
        >>> stints = br.simulate(teams=4, games=10, random_seed=1).stints
        >>> train, test = stints.split(test=0.25)
        >>> train.games["date"].max() < test.games["date"].min()
        True
        """
        require_games(self, "Splitting")
        held_back = selection.in_last_share(self.games, test)
        return self.take_games(~held_back), self.take_games(held_back)

    def filter(self, keep: ArrayLike | str) -> Self:
        """Choose single stints, for example to leave out garbage time.

        Parameters
        ----------
        keep
            A boolean for each stint, or a pandas expression over `lead` and the columns of `frame`.
            In it, `@name` is your variable of that name.

        Returns
        -------
        Stints
            Those for which `keep` is true. Each keeps the lead that it had in the whole game.

        Examples
        --------
        >>> stints = br.simulate(teams=4, games=10, random_seed=1).stints
        >>> close = stints.filter("abs(lead) < 10")
        >>> print(len(close) < len(stints), abs(close.lead).max() < 10)
        True True
        """
        mask, expression = self._evaluate(keep)
        if mask.dtype != bool:
            raise InputError(f"A filter must be true or false for each stint; got {mask[0]}.")
        return self._keep(mask, RowChoice("filter", expression))

    def weighted(self, values: ArrayLike | str) -> Self:
        """Make some stints count more or less than others in a fit.

        Parameters
        ----------
        values
            How many times each stint counts: a number for each, or an expression as for `filter`.
            They replace any earlier ones.

        Returns
        -------
        Stints
            A copy with the values as its `importance`, and without the stints whose value is 0.

        Examples
        --------
        >>> stints = br.simulate(teams=4, games=10, random_seed=1).stints
        >>> eased = stints.weighted("1 - 0.5 * (abs(lead) >= 10)")
        >>> sorted(set(eased.importance.tolist()))
        [0.5, 1.0]
        """
        given, expression = self._evaluate(values)
        importance = np.asarray(pd.to_numeric(given, errors="coerce"), dtype=float)
        if (bad := ~(np.isfinite(importance) & (importance >= 0))).any():
            raise InputError(
                f"Weights must be zero or positive; got {given[bad][0]} for stint {bad.argmax()}."
            )
        weighted = replace(self, importance=importance)
        return weighted._keep(importance > 0, RowChoice("weight", expression))

    def _evaluate(self, given: ArrayLike | str) -> tuple[np.ndarray, str]:
        """A value for each stint, and the expression that gave them, if one did."""
        expression = ""
        if isinstance(given, str):
            caller = sys._getframe(2)  # of `filter` or `weighted`
            variables = {**caller.f_globals, **caller.f_locals}
            expression = write_out_variables(given, variables)
            table = self.frame.drop(columns="lead", errors="ignore")
            if self.lead is not None:
                table["lead"] = self.lead
            given = evaluate_expression(given, table, variables)
        values = np.asarray(given)
        if values.shape != (len(self),):
            raise InputError(
                f"Give one value for each of the {len(self):,} stints; got shape {values.shape}."
            )
        return values, expression

    def _keep(self, keep: np.ndarray, choice: RowChoice) -> Self:
        """Apply a choice. A game that loses stints, and has no score, keeps their margin as one."""
        if not keep.any():
            raise InputError("No stint is left: every one is filtered out or has weight 0.")
        scores = self.scores
        if self.points is not None and self.has_games and not keep.all():
            losing = (np.bincount(self.game, ~keep) > 0) & ~self.games.index.isin(scores.index)
            margins = dict.fromkeys(SCORES, np.nan) | {"margin": final_margins(self)}
            scores = best_scores([self.games.filter(FACTS).assign(**margins)[losing], scores])
        kept = self.take_rows(np.flatnonzero(keep))
        return replace(kept, scores=scores, choices=(*self.choices, choice))

    def assign(self, **columns: Any) -> Self:
        """Add columns, for a covariate, a term or a target to read.

        Parameters
        ----------
        **columns
            By name, a value for each stint in order, or one value for them all.

        Returns
        -------
        Stints
            A copy with those columns in `extra`.

        Examples
        --------
        >>> stints = br.simulate(teams=4, games=10, random_seed=1).stints
        >>> stints = stints.assign(late=stints.extra["period"] >= 4)
        >>> "late" in stints.extra
        True
        """
        taken = self.take_rows(np.arange(1)).frame.columns.difference(self.extra.columns)
        for name, values in columns.items():
            if name in taken or name in (*FLAGS, "lead", "importance"):
                raise InputError(f"{name} is part of the stint layout; choose another name.")
            if np.shape(values) not in [(), (len(self),)]:
                raise InputError(
                    f"{name} needs one value for each of the {len(self):,} stints; "
                    f"got shape {np.shape(values)}."
                )
        # By position: a Series must not be aligned on an index that means something else.
        arrays = {name: getattr(values, "array", values) for name, values in columns.items()}
        extra = self.extra.assign(**arrays)
        return replace(self, extra=extra, games=apply_given_rest(self.games, self.game, extra))

    def take_games(self, keep: np.ndarray) -> Self:
        """The stints of the games where the boolean `keep` is true."""
        if keep.all():
            return self
        scores = scores_of_games(self.scores, self.games, keep)
        return replace(self.take_rows(np.flatnonzero(keep[self.game])), scores=scores)

    def take_rows(self, rows: np.ndarray) -> Self:
        """The stints at these positions, with only the players and games that they involve."""
        lineups = self.lineups.take(rows, axis=0)
        game = self.game[rows]
        appears = np.bincount(lineups.ravel(), minlength=len(self.player_ids)) > 0
        played = np.bincount(game, minlength=len(self.games)) > 0
        return replace(
            self,
            player_ids=self.player_ids[appears],
            lineups=lineups if appears.all() else _renumber(appears)[lineups],
            possessions=self.possessions.take(rows, axis=0),
            points=None if self.points is None else self.points.take(rows, axis=0),
            game=_renumber(played)[game],
            games=self.games[played],
            extra=self.extra.iloc[rows].reset_index(drop=True),
            lead=None if self.lead is None else self.lead[rows],
            importance=None if self.importance is None else self.importance[rows],
        )

    def blind(self) -> Self:
        """What a forecast may know: no points, scores or lead, and no split of the possessions."""
        even = np.repeat(self.weight[:, None], 2, axis=1)
        return replace(self, points=None, lead=None, possessions=even, scores=self.scores[:0])


def require_stints(stints: object) -> None:
    if not isinstance(stints, Stints):
        raise InputError(
            f"Expected Stints, from read_stints or Stints.from_frame; got {type(stints).__name__}."
        )


def require_games(stints: Stints, purpose: str) -> None:
    if not stints.has_games:
        raise InputError(
            f"{purpose} needs games, and these stints have no game_id column. If it has another "
            "name, map it with columns={'game_id': theirs} or --column."
        )


def final_margins(stints: Stints) -> np.ndarray:
    """The home margin that each game's stints end on, or NaN if much of the game is missing."""
    margin = np.bincount(stints.game, stints.margin)
    if stints.lead is not None:  # which also counts the rows that were left out
        last = np.flatnonzero(np.diff(stints.game, append=len(margin)))
        margin = stints.lead[last] + stints.margin[last]
    possessions = stints.game_weight
    whole = possessions >= SHORTEST_GAME * np.median(possessions)
    return np.where(whole, margin.round(6), np.nan)


def _date_span(games: pd.DataFrame) -> str:
    """A clause that tells the user which dates there are."""
    if "date" not in games:
        return ""
    return f"; the dates run from {games['date'].min():%Y-%m-%d} to {games['date'].max():%Y-%m-%d}"


def _renumber(kept: np.ndarray) -> np.ndarray:
    return (np.cumsum(kept) - 1).astype(np.int32)
