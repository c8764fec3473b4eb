"""The one owner of a league's teams, players and games. Every other table passes through it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np
import pandas as pd

from bayesrapm.data import cells
from bayesrapm.data.cells import is_among, locate
from bayesrapm.data.games import (
    OTHER_NAMES,
    SCORES,
    TEAMS,
    best_scores,
    final_scores,
    game_keys,
    game_years,
    has_teams,
    label_seasons,
    list_labels,
    list_teams,
    season_years,
)
from bayesrapm.data.matching import match_games
from bayesrapm.data.names import (
    Players,
    cast_player_ids,
    fold_name,
    look_up_players,
    player_names,
    similar_names,
    spell_teams,
    unknown_players_error,
    unknown_teams_error,
)
from bayesrapm.data.stints import Stints, final_margins
from bayesrapm.errors import DataWarning, InputError, require_type, warn

# A user's names for teams, each with the league's own.
type TeamNames = Mapping[str, str] | None
# A player who has missed this many of a team's games is no longer taken to be with it.
_MOST_MISSED = 10


@dataclass(frozen=True)
class League:
    """Translates the teams, players, seasons and games of any table into those of `played`."""

    played: Stints
    aliases: TeamNames = None

    def __post_init__(self) -> None:
        require_type("teams", self.aliases or {}, Mapping, "a dict of your names for teams to ours")

    # Teams

    def teams(self, written: Iterable[object], new: Collection[str] = ()) -> np.ndarray:
        """Each name as the league spells it. A team among the `new` need not have played."""
        codes, distinct = pd.factorize(pd.Series(list(written), dtype="str"))
        found = self._spell_teams(distinct, None, new)
        self._require_teams(dict.fromkeys(distinct.difference(list(found), sort=False)))
        return np.array([found[name] for name in distinct], object)[codes]

    def team(self, written: object) -> str:
        return self.teams([written])[0]

    def _spell_teams(
        self, written: Collection[str], year: int | None, new: Collection[str] = ()
    ) -> dict[str, str]:
        """Each name's team. Names pass between clubs, so the teams of `year` are tried first."""
        aliases = {
            fold_name(str(theirs)): str(ours) for theirs, ours in (self.aliases or {}).items()
        }
        meant = {name: aliases.get(fold_name(name), name) for name in written}
        found = {name: name for name in meant.values() if name in self._teams}
        for teams in (self.teams_in(year), self._teams, set(new)):
            if len(found) < len(set(meant.values())):
                found = spell_teams(meant.values(), teams) | found
        return {name: found[each] for name, each in meant.items() if each in found}

    @cached_property
    def _teams(self) -> set[str]:
        scores = self.played.scores
        return {*list_teams(self.played.games), *(list_teams(scores) if TEAMS[0] in scores else ())}

    def teams_in(self, year: int | None) -> set[str]:
        """The teams that played in that season, or in the latest if it has not been played."""
        years = game_years(self.played.games)
        wanted = year if year in years else years[-1]
        return set(list_teams(self.played.games[years == wanted]))

    def _require_teams(self, unknown: Mapping[str, str | None]) -> None:
        if unknown:
            seasons = self.played.seasons
            where = seasons[0] if len(seasons) == 1 and not any(unknown.values()) else "this fit"
            raise unknown_teams_error(unknown, sorted(self._teams), where)

    # Players

    @cached_property
    def everyone(self) -> pd.Index:
        """Those who have played, and then the rest of the players table."""
        ids = self.played.player_ids
        return ids.append(self.played.players.index.difference(ids)).astype(ids.dtype)

    def players(self, written: Players, newcomers: bool = False) -> pd.Index:
        """Ids for ids or names, of anyone who has played or is in the players table.

        With `newcomers`, an unknown id passes with a warning, unless the players table is complete
        enough to show that it is a mistake.
        """
        played = self.played
        codes, labels = pd.factorize(pd.Index(list_labels(written), dtype="str"))
        ids = self.player_labels(labels)
        unknown = ~is_among(ids, self.everyone)
        if newcomers and not played.player_ids.isin(played.players.index).all():
            numbered = played.player_ids.dtype == "int64"
            like_an_id = labels.str.fullmatch(r"\d{1,18}" if numbered else r"\S*\d\S*")
            if len(new := labels[unknown & like_an_id]):
                warn(
                    f"{len(new):,} of the listed players are in neither the fit nor a players "
                    f"table: {', '.join(new[:5])}. They are forecast as newcomers.",
                    DataWarning,
                )
            unknown &= ~like_an_id
        if unknown.any():
            known = player_names(played.players, self.everyone)
            raise unknown_players_error(labels[unknown], known, "this fit or its players table")
        return ids.astype(played.player_ids.dtype)[codes]

    def player_labels(self, labels: pd.Index) -> pd.Index:
        """Distinct ids or names as the league's ids, as text. Anyone else stays as written."""
        positions = look_up_players(self.played.players, self.everyone, labels)
        return labels.where(positions < 0, self.everyone.astype(str)[positions])

    def listed_players(self, written: pd.Series | pd.Index, what: str) -> pd.Index:
        """As `player_labels`, for a table that may cover other leagues or years. `what` names it.

        Warns of a name that is nearly that of a player whom the table lacks.
        """
        codes, labels = pd.factorize(written)
        ids = self.player_labels(labels)
        own = self.played.player_ids
        if not is_among(ids, own).any():
            raise InputError(
                f"{what} and the stints have no player in common: ids look like {labels[0]} "
                f"against {own[0]}. Use the same ids in both, or give the stints their players' "
                "names."
            )
        others = ids[~is_among(ids, self.everyone) & ~ids.str.contains(r"\d")]
        if len(others):
            unlisted = player_names(self.played.players, own[~is_among(own, ids)])
            near = {name: similar_names(name, unlisted, cutoff=0.85) for name in others}
            if slips := [f"{name!r} ({each[0]}?)" for name, each in near.items() if each]:
                warn(
                    f"{what} name {len(slips):,} players who are not in the stints, but may be "
                    f"spelled otherwise there: {', '.join(slips[:10])}. Their rows are not used.",
                    DataWarning,
                )
        return ids[codes]

    # Games

    def games(
        self,
        games: pd.DataFrame,
        new_teams: Collection[str] = (),
        optional: np.ndarray | bool = False,
    ) -> pd.DataFrame:
        """A table of games with the league's teams, `season` and `year`.

        A game with an unknown team is refused, or left out where it is `optional`.
        """
        played = self.played.games
        years = season_years(games, played)
        if "season" in played:
            games = games.assign(season=label_seasons(games, years, played))
        games = games.assign(year=years)
        if not has_teams(games):
            return games
        written = games[list(TEAMS)].to_numpy(object)
        teams = np.full(written.shape, None)
        for year in np.unique(years):
            teams[years == year] = self._find_teams(games[years == year], year, new_teams)
        unknown = pd.isna(teams) & pd.notna(written)
        self._require_teams(dict.fromkeys(written[unknown & ~np.array(optional).reshape(-1, 1)]))
        columns = {name: pd.array(each, "str") for name, each in zip(TEAMS, teams.T, strict=True)}
        games = games.assign(**columns)[~unknown.any(axis=1)]
        if (alone := games[TEAMS[0]] == games[TEAMS[1]]).any():
            raise InputError(f"game {alone.idxmax()} has one team on both sides.")
        return games.drop(columns=[t + e for t in TEAMS for e in OTHER_NAMES], errors="ignore")

    def _find_teams(self, games: pd.DataFrame, year: int, new: Collection[str]) -> np.ndarray:
        """A season's teams by (game, side), from names, or else abbreviations or ids, or None."""
        teams = np.full((len(games), 2), None)
        for ending in ("", *OTHER_NAMES):
            given = games.reindex(columns=[team + ending for team in TEAMS]).to_numpy(object)
            spelling = self._spell_teams(pd.unique(given[pd.notna(given)]).tolist(), year, new)
            teams = np.where(pd.isna(teams), np.frompyfunc(spelling.get, 1, 1)(given), teams)
            if pd.notna(teams).all():
                break
        return teams

    def begins_season(self, games: pd.DataFrame) -> bool:
        """Whether the games are all in seasons after the latest."""
        return bool(season_years(games, self.played.games).min() > self.latest_year)

    @property
    def latest_year(self) -> int:
        return int(game_years(self.played.games)[-1])

    @cached_property
    def results(self) -> pd.DataFrame:
        """Every game that is known to have been played, with or without stints, in time order.

        Its `margin` is from the best score known, and NaN if that names no winner.
        """
        played, scores = self.played, self.played.scores
        own = np.nan if played.points is None else final_margins(played)
        games = played.games.assign(**scores[[*SCORES, "margin"]].reindex(played.games.index))
        games["margin"] = games["margin"].where(is_among(games.index, scores.index), own)
        lacking = scores[~is_among(scores.index, games.index)]
        if len(lacking) and "date" in games:
            lacking = lacking.assign(year=season_years(lacking, played.games))
            games = pd.concat([games, lacking.filter(games.columns)])
            games = games.sort_values("date", kind="stable")
        return games.assign(margin=games["margin"].mask(games["margin"] == 0))

    def with_scores(self, games: pd.DataFrame) -> Stints:
        """The stints, with the final scores of some of the league's `games` in place of theirs.

        A game that is not among the results is added, if its day and teams are known.
        """
        known = self.results
        if not set(SCORES) <= set(games):
            return self.played
        place = match_games(games, known)
        matched, own = games[place >= 0], known.iloc[place[place >= 0]]
        scores = matched[SCORES].to_numpy(float, copy=True)
        if "home_team" in matched and "home_team" in own:
            turned = matched["home_team"].to_numpy() == own["away_team"].to_numpy()
            scores[turned] = scores[turned, ::-1]
        tables = [final_scores(own.assign(**dict(zip(SCORES, scores.T, strict=True))))]
        if "date" in games and "date" in known and has_teams(games, known):
            tables.append(final_scores(rename_taken_ids(games[place < 0], known.index)))
        return replace(self.played, scores=best_scores([self.played.scores, *tables]))

    # Stints

    def stints(self, stints: Stints, with_teams: bool = True) -> Stints:
        """Other stints of the league, with its ids for their players and its names for teams."""
        stints = self._translate_players(stints)
        if with_teams and has_teams(stints.games, self.played.games):
            return self._translate_teams(stints)
        return stints

    def _translate_players(self, stints: Stints) -> Stints:
        played = self.played
        written = stints.player_ids.astype(str)
        ids = self.player_labels(written)
        known = player_names(played.players, self.everyone)
        if not ids.equals(written):
            # A son who enters the league is not his father with a suffix.
            own = pd.Index(known)[locate(self.everyone, ids)]
            active = is_among(ids, self.last_teams.index)
            ids = ids.where(active | (own.map(fold_name) == written.map(fold_name)), written)
        if played.player_ids.dtype == "int64":  # so a word that is nearly a name is a slip
            described = stints.player_ids.isin(stints.players.index)
            wordy = ids[~ids.str.fullmatch(r"[-\d]+") & ~described]
            if slips := [name for name in wordy if similar_names(name, known)]:
                raise unknown_players_error(slips, known, "this fit")
        return stints if ids.equals(written) else _replace_player_ids(stints, ids)

    def _translate_teams(self, stints: Stints) -> Stints:
        """The players show whether a name that the league lacks is a new team's or a spelling."""
        games = stints.games
        written = list_teams(games)
        unknown = [team for team in written if team not in self._teams]
        if not unknown and not self.aliases:
            return stints
        in_season = set(
            list_teams(games[season_years(games, self.played.games) <= self.latest_year])
        )
        spelling = self._spell_teams(written, None)
        theirs = last_teams(stints)
        before = self.last_teams.rename(index=str).reindex(theirs.index.astype(str)).fillna("")
        mapped = {fold_name(str(name)) for name in self.aliases or {}}
        slips = {}
        for team in unknown:
            # The shares of this team's players who last played for each of the league's.
            former = before[theirs.to_numpy() == team].value_counts(normalize=True)
            meant = spelling.get(team, "")
            # Between seasons, one new name among the old ones is a club that has changed it.
            respelled = team in in_season or len(unknown) > len(written) / 2
            if meant and (
                fold_name(team) in (fold_name(meant), *mapped) or (respelled and meant in former)
            ):
                continue
            spelling.pop(team, None)
            if team in in_season and former.drop("", errors="ignore").max() > 0.5:
                slips[team] = former.idxmax()
        self._require_teams(slips)
        return replace(
            stints,
            games=games.replace(dict.fromkeys(TEAMS, spelling)),
            scores=stints.scores.replace(dict.fromkeys(TEAMS, spelling)),
        )

    @cached_property
    def yet_to_play(self) -> pd.Series:
        """In a season's first days, last season's players who have not played, with their teams.

        Those days end for a team at its tenth game, and for all at half of last season's games.
        """
        played = self.played
        seasons = [played.games.get("season") == label for label in played.seasons[-2:]]
        if len(seasons) < 2 or seasons[1].sum() >= seasons[0].sum() / 2:
            return pd.Series(index=played.player_ids[:0], dtype="str")
        begun = played.take_games(seasons[1].to_numpy())
        teams = self.last_teams.drop(begun.player_ids)
        games = begun.games.filter(TEAMS).stack().value_counts()
        return teams[games.reindex(teams, fill_value=0).to_numpy() < _MOST_MISSED]

    @cached_property
    def last_teams(self) -> pd.Series:
        """By player_id, the team that each player of the last two seasons last played for."""
        played = self.played
        return last_teams(played.select(season=played.seasons[-2:]) if played.seasons else played)


def last_teams(stints: Stints) -> pd.Series:
    """By player_id, the team that each player last played for, or "" if the stints name none."""
    latest = np.zeros(len(stints.player_ids), np.intp)
    side = 2 * stints.game[:, None] + np.arange(2)
    latest[stints.lineups.ravel()] = side.ravel().repeat(stints.lineups.shape[2])  # last wins
    teams = stints.games.reindex(columns=list(TEAMS)).to_numpy(object).ravel()
    return pd.Series(teams[latest], stints.player_ids, "str").fillna("")


def rename_taken_ids(games: pd.DataFrame, taken: pd.Index) -> pd.DataFrame:
    """Games whose ids are `taken` by other games get a number after them, as in "17 (2)"."""
    ids = games.index.tolist()
    own, others = game_keys(games.index), game_keys(taken)
    keys = own.append(others).unique()
    for row in np.flatnonzero(is_among(own, others)):
        ids[row] = next(each for n in count(2) if (each := f"{ids[row]} ({n})") not in keys)
    return games.set_axis(pd.Index(ids, dtype="str", name="game_id"))


def _replace_player_ids(stints: Stints, ids: pd.Index) -> Stints:
    """The stints with these ids in place of their own, some of which may be one player's."""
    codes, merged = cells.identifiers(ids.to_series())
    lineups = np.sort(codes[stints.lineups])
    everyone = np.sort(lineups.reshape(len(lineups), -1))
    if (twice := everyone[:, 1:] == everyone[:, :-1]).any():
        raise InputError(
            f"Player {merged[everyone[:, 1:][twice][0]]} is in one stint twice, once by name."
        )
    players = stints.players.rename(index=str)
    players = players.rename(index=dict(zip(stints.player_ids.astype(str), ids, strict=True)))
    merged = merged.rename("player_id")
    return replace(
        stints, player_ids=merged, lineups=lineups, players=cast_player_ids(players, merged)
    )
