"""Telling newcomers from slips, in stints that a user gives to `predict`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data.stints import SIDES, Stints
from bayesrapm.errors import DataWarning, InputError, warn
from bayesrapm.model.index import locate, pick
from bayesrapm.model.roster import roster
from bayesrapm.results.margins import years_of
from bayesrapm.results.names import find, fold, names, resembling
from bayesrapm.results.read import Result

# Of any lineups in a league, most of the minutes go to players who have played before.
_MOST_STRANGERS = 0.9


def recognised(result: Result, stints: Stints) -> Stints:
    """The stints with ids in place of players' names, and teams spelled as in the fit."""
    stints = _with_ids(result, stints)
    _require_known_players(result, stints)
    return _with_known_teams(result, stints)


def _with_ids(result: Result, stints: Stints) -> Stints:
    ids, known = stints.player_ids, result.stints.player_ids
    known = known.append(result.players.index.difference(known))
    unknown = np.flatnonzero((locate(known, ids) < 0) & (locate(stints.players.index, ids) < 0))
    wordy = [row for row in unknown if any(letter.isalpha() for letter in str(ids[row]))]
    if not wordy:
        return stints
    written = names(result.players, known)
    if known.dtype == "int64":
        wordy = [row for row in wordy if resembling(ids[row], written)]
    else:  # a word that is nearly a name may then be a newcomer's id
        folded = set(map(fold, written))
        wordy = [row for row in wordy if fold(ids[row]) in folded]
    meant = ids.to_numpy(object, copy=True)
    meant[wordy] = [str(known[find(result.players, known, ids[row])[0]]) for row in wordy]
    codes, merged = pd.factorize(pd.Index(meant, dtype="str"), sort=True)
    lineups = np.sort(codes.astype(np.int32)[stints.lineups])
    everyone = np.sort(lineups.reshape(len(lineups), -1))
    if (twice := everyone[:, 1:] == everyone[:, :-1]).any():
        raise InputError(
            f"Player {merged[everyone[:, 1:][twice][0]]} is in one stint twice, once by name."
        )
    return replace(stints, player_ids=merged.rename("player_id"), lineups=lineups)


def _require_known_players(result: Result, stints: Stints) -> None:
    """An id that no table has may be a newcomer's or a slip.

    It is more likely a slip if the fit's players table missed nobody, and if the lineups have no
    points, since they are then written by hand. One of those is a warning, and both a refusal.
    """
    ids, fitted = stints.player_ids, result.stints.player_ids
    unlisted = [
        locate(known, ids) < 0 for known in (fitted, result.players.index, stints.players.index)
    ]
    strangers = np.all(unlisted, axis=0)
    if not strangers.any():
        return
    doubts = (stints.points is None) + int((locate(result.players.index, fitted) >= 0).all())
    message = (
        f"{strangers.sum():,} of the players are in neither the fit nor a players table: "
        f"{', '.join(map(str, ids[strangers][:5]))}. The fit's ids look like {fitted[0]}."
    )
    if doubts == 2 or strangers[stints.lineups].mean() > _MOST_STRANGERS:
        raise InputError(f"{message} Correct them, or list newcomers in the stints' players table.")
    if doubts:
        warn(f"{message} They are forecast as newcomers.", DataWarning)


def _with_known_teams(result: Result, stints: Stints) -> Stints:
    """Within a season, a name that the fit lacks is a slip if its players have a team there."""
    columns, fitted = [f"{side}_team" for side in SIDES], result.stints.games
    reads_teams = "back_to_back" in result.model.covariates or any(
        getattr(term, "column", "").endswith("team") for term in result.model.terms
    )
    if not reads_teams or not set(columns) <= set(stints.games) & set(fitted):
        return stints
    known = {fold(team): team for team in pd.unique(fitted[columns].to_numpy().ravel())}
    given = pd.Series(stints.games[columns].to_numpy().ravel()).dropna().unique()
    spelling = {team: known.get(fold(team), team) for team in given}
    games = stints.games.assign(**{c: stints.games[c].map(spelling) for c in columns})
    stints = replace(stints, games=games)
    same_season = years_of(result, stints.games) == result.years[-1]
    if not result.model.over_time and "season" in games and "season" in fitted:
        same_season &= games["season"].isin(fitted["season"]).to_numpy()
    unknown = set(games.loc[same_season, columns].stack().dropna()) - set(known.values())
    if unknown:
        theirs, ours = roster(stints)["last_team"], roster(result.stints)["last_team"]
        for team in sorted(unknown):
            members = theirs.index[theirs == team]
            former = pd.Series(pick(ours.to_numpy(object), locate(ours.index, members), "")).mode()
            if len(former) and former[0]:
                raise InputError(
                    f"There is no team {team!r} in this fit. Did you mean {former[0]!r}?"
                )
    return stints
