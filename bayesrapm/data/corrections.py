"""Bringing stints up to date with a later reading, which may add games and correct others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from bayesrapm.data.cells import is_among
from bayesrapm.data.choices import RowChoice
from bayesrapm.data.combine import concat, require_alike, sort_stints
from bayesrapm.data.games import (
    FACTS,
    FLAGS,
    REST,
    SHORTEST_GAME,
    TEAMS,
    best_scores,
    empty_scores,
    fill_flags,
    game_years,
    has_teams,
    label_seasons,
    list_teams,
    season_years,
    sort_games,
)
from bayesrapm.data.league import League, TeamNames, rename_taken_ids
from bayesrapm.data.matching import lineup_keys, match_stints, stint_keys
from bayesrapm.data.names import cast_player_ids, merge_players
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, warn

_NAMES = ["the result", "the new stints"]
# A team's minutes in one season go mostly to players who have already played for someone.
_MOST_STRANGERS = 0.9


@dataclass(frozen=True)
class Revision:
    """Stints that are up to date, and the ids of the games and players that have changed.

    `ids` gives each of the later reading's games, by its own id, the id that it now has.
    """

    stints: Stints
    added: Sequence[str]
    corrected: Sequence[str] = ()
    rescored: Sequence[str] = ()
    players: Sequence[object] = ()
    ids: pd.Series = field(default_factory=pd.Series)


def revise(fitted: Stints, stints: Stints, teams: TeamNames = None) -> Revision:
    """Add the new games of `stints` to the `fitted` ones, and correct those given again in full."""
    league = League(fitted, teams)
    stints = league.stints(stints)
    if "season" in fitted.games and "date" in fitted.games and "date" in stints.games:
        labels = label_seasons(stints.games, season_years(stints.games, fitted.games), fitted.games)
        stints = sort_stints(replace(stints, games=stints.games.assign(season=labels)))
    require_alike([fitted, stints], _NAMES)
    _require_known_players(league, stints)
    if (given := _drop_earlier_seasons(fitted, stints)) is None:
        revision = Revision(fitted, [])
    elif fitted.has_games:
        revision = _merge_games(_keep_given_rest(fitted), given)
    else:
        revision = Revision(_append_stints(fitted, given), given.games.index.tolist())
    fields, changed = _revise_players(fitted, stints, revision.stints.player_ids)
    revised = replace(revision.stints, choices=fitted.choices, **fields)
    return replace(revision, stints=revised, players=changed)


def _merge_games(fitted: Stints, given: Stints) -> Revision:
    place = match_stints(given, fitted, season_years(given.games, fitted.games))
    new = place < 0
    ids = pd.Series(fitted.games.index[place], given.games.index)
    ids[new] = rename_taken_ids(given.games[new], fitted.games.index).index
    given = _adopt_ids_and_facts(given, ids, fitted)
    chosen = _apply_choices(fitted, given)
    whole = ~new & ~_find_partial_games(given, fitted, place)
    added = given.games.index[new].intersection(chosen.games.index)
    corrected = _find_changed_games(chosen, fitted, given.games.index[whole])

    kept = ~fitted.games.index.isin(corrected)
    taken = chosen.games.index.isin([*added, *corrected])
    parts = [fitted.take_games(kept)] if kept.any() else []
    if taken.any():
        parts.append(chosen.take_games(taken))
    stints = _order_games(concat(parts, names=_NAMES), fitted.games, given.games)
    stints = _merge_scores(stints, fitted, chosen, corrected)
    before, after = (each.scores["margin"].fillna(0) for each in (fitted, stints))
    rescored = after.index[after != before.reindex(after.index, fill_value=0)]
    rescored = rescored.difference([*added, *corrected])
    return Revision(stints, added.tolist(), corrected.tolist(), rescored.tolist(), ids=ids)


def _keep_given_rest(stints: Stints) -> Stints:
    """Copy back-to-backs that do not follow from the dates to `extra`, where joining keeps them."""
    games, derived = stints.games, sort_games(stints.games)
    for name in games.columns.intersection(REST).difference(stints.extra.columns):
        own = games[name].astype("boolean").where(games[name] != derived.get(name, False))
        if own.count():
            stints = replace(stints, extra=stints.extra.assign(**{name: own.array[stints.game]}))
    return stints


def _require_known_players(league: League, given: Stints) -> None:
    """Teams that have played this season cannot be made up of strangers."""
    fitted = league.played
    if not has_teams(fitted.games, given.games):
        return
    again = given.games[list(TEAMS)].isin(league.teams_in(league.latest_year)).to_numpy()
    again = again & (season_years(given.games, fitted.games) == league.latest_year)[:, None]
    known = is_among(given.player_ids, fitted.player_ids)
    strangers = ~known[given.lineups[again[given.game]]]
    if strangers.size and strangers.mean() > _MOST_STRANGERS:
        raise InputError(
            f"The new stints have other players on the same teams: their ids look like "
            f"{given.player_ids[0]}, and the result's like {fitted.player_ids[0]}. Use the "
            "same ids in both."
        )


def _drop_earlier_seasons(fitted: Stints, given: Stints) -> Stints | None:
    """Leave out the seasons before the fit's first. Gives None if there are no others."""
    earlier = season_years(given.games, fitted.games) < game_years(fitted.games)[0]
    if earlier.any():
        warn(
            f"Games from seasons before the result's first are left out: {earlier.sum():,}. To "
            "add those seasons, fit all the stints again.",
            DataWarning,
        )
    return None if earlier.all() else given.take_games(~earlier)


def _append_stints(fitted: Stints, given: Stints) -> Stints:
    """Join stints that have no game ids. Nothing can be corrected, so they must all be new."""
    given = _apply_choices(fitted, given)
    if np.isin(stint_keys(given)[1], stint_keys(fitted)[1]).mean() > 0.9:
        raise InputError(
            "The result already has these stints, and without game ids cannot tell which are new. "
            "Give only new stints, or fit them all again."
        )
    return concat([fitted, given], names=_NAMES)


def _adopt_ids_and_facts(given: Stints, ids: pd.Series, fitted: Stints) -> Stints:
    """Give the games the result's ids, and the columns that it has for them and they lack."""
    games = given.games.set_axis(pd.Index(ids, name="game_id"))
    unsaid = fitted.games.filter(FACTS).drop(columns=games.columns, errors="ignore")
    games = fill_flags(games.join(unsaid))
    own = is_among(given.scores.index, ids.index)
    lacking = rename_taken_ids(given.scores[~own], games.index)
    return replace(given, games=games, scores=best_scores([given.scores[own].rename(ids), lacking]))


def _find_partial_games(given: Stints, fitted: Stints, place: np.ndarray) -> np.ndarray:
    """Mark, and warn of, the games that are given in part while the result has more of them."""
    own, theirs = given.game_weight, fitted.game_weight
    partial = (place >= 0) & (own < SHORTEST_GAME * np.minimum(theirs[place], np.median(theirs)))
    if partial.any():
        warn(
            f"Games given only in part stay as the result has them: {partial.sum():,}, such as "
            f"{given.games.index[partial][0]}. To correct a game, give all of it.",
            DataWarning,
        )
    return partial


def _apply_choices(fitted: Stints, given: Stints) -> Stints:
    """Filter and weight the new stints as the result's were, unless that has been done."""
    ours, theirs = list(fitted.choices), list(given.choices)
    if given.importance is not None and fitted.importance is not None and not theirs:
        ours = [c for c in ours if c.kind != "weight" or c.can_repeat]  # the table brings its own
    for choice in ours:
        if theirs and _is_alike(choice, theirs[0]):
            theirs.pop(0)
        elif choice.can_repeat and choice.kind not in (each.kind for each in theirs):
            given = _repeat_choice(choice, given)
        else:
            how = f'"{choice.expression}"' if choice.expression else "given as values"
            raise InputError(
                f"The result was fitted with the {choice.kind} {how}. Apply the same to the new "
                f"stints, in Python or with --{choice.kind}."
            )
    if theirs:
        raise InputError(
            f"The new stints have a {theirs[0].kind} that the result's did not. Give them with no "
            f"--{theirs[0].kind}, or fit all the stints again."
        )
    return given


def _is_alike(ours: RowChoice, theirs: RowChoice) -> bool:
    texts = {re.sub(r"[\s()]", "", each.expression) for each in (ours, theirs)}
    return ours.kind == theirs.kind and (len(texts) == 1 or "" in texts)


def _repeat_choice(choice: RowChoice, given: Stints) -> Stints:
    try:
        return (given.filter if choice.kind == "filter" else given.weighted)(choice.expression)
    except InputError as error:
        raise InputError(f"The new stints need the result's {choice.kind}. {error}") from None


def _find_changed_games(chosen: Stints, fitted: Stints, shared: pd.Index) -> pd.Index:
    """Of the games that both have, those whose stints or facts are not the same."""
    if shared.empty:
        return shared
    columns = chosen.extra.columns.intersection(fitted.extra.columns).difference(REST)
    facts = chosen.games.filter(FACTS).columns.union(chosen.extra.columns.intersection(REST))
    with_lead = fitted.lead is not None
    ours = _hash_games(chosen, shared, columns, facts, with_lead)
    theirs = _hash_games(fitted, shared, columns, facts, with_lead)
    return shared[ours != theirs]


def _hash_games(
    stints: Stints, ids: pd.Index, columns: pd.Index, facts: pd.Index, with_lead: bool
) -> np.ndarray:
    """A hash of each of these games, or 0 for one that has no stints."""
    hashes = np.zeros(len(ids), np.uint64)
    keep = is_among(stints.games.index, ids)
    if not keep.any():
        return hashes
    stints = stints.take_games(keep)
    assert stints.points is not None
    first = np.searchsorted(stints.game, np.arange(len(stints.games)))
    numbers = [np.arange(len(stints)) - first[stints.game], *stints.possessions.T, *stints.points.T]
    numbers.append(np.ones(len(stints)) if stints.importance is None else stints.importance)
    if with_lead and stints.lead is not None:
        numbers.append(stints.lead)
    # Adding zero turns -0.0, which hashes differently, into 0.0.
    parts = [pd.DataFrame(lineup_keys(stints)), pd.DataFrame(np.column_stack(numbers) + 0.0)]
    rows = pd.concat([*parts, _as_saved(stints.extra[columns])], axis=1)
    games = fill_flags(stints.games.reindex(columns=facts), (*FLAGS, *REST))
    whole = np.add.reduceat(hash_pandas_object(rows, index=False).to_numpy(), first)
    if len(facts):
        whole += hash_pandas_object(_as_saved(games), index=False).to_numpy()
    hashes[ids.get_indexer(stints.games.index)] = whole
    return hashes


def _as_saved(table: pd.DataFrame) -> pd.DataFrame:
    """The table as floats and text alone, which is how a saved result gives it back."""
    plain: dict[Any, Any] = {}
    for name, column in table.items():
        if pd.api.types.is_numeric_dtype(column):
            plain[name] = column.to_numpy(float, na_value=np.nan)
        else:
            plain[name] = column.astype("str").fillna("")
    return pd.DataFrame(plain, table.index)


def _order_games(stints: Stints, fitted: pd.DataFrame, given: pd.DataFrame) -> Stints:
    """Order each day's games as they were fitted, or as given if all of that day's are given."""
    games = stints.games
    old, new = (each.index.get_indexer(games.index) for each in (fitted, given))
    day = games.get("date", games.get("season", pd.Series(0, games.index)))
    whole = pd.Series(new >= 0).groupby(day.to_numpy()).transform("all").to_numpy()
    order = np.argsort(np.where(whole | (old < 0), len(fitted) + new, old), kind="stable")
    game = np.argsort(order).astype(np.int32)[stints.game]
    return sort_stints(replace(stints, games=games.iloc[order], game=game))


def _merge_scores(stints: Stints, fitted: Stints, chosen: Stints, corrected: pd.Index) -> Stints:
    """The best scores of both readings. A corrected game keeps its real score but not its sum."""
    old = fitted.scores[~(fitted.scores.index.isin(corrected) & fitted.scores["home_score"].isna())]
    stints = replace(stints, scores=empty_scores())
    for scores, games in ((old, fitted.games), (chosen.scores, chosen.games)):
        own = is_among(scores.index, games.index) & is_among(scores.index, stints.games.index)
        table = scores[own]
        if "home_team" in table:  # a correction may have exchanged the sides
            hosts = stints.games["home_team"][table.index]
            table = table[table["home_team"].fillna(hosts) == hosts]
        stints = replace(stints, scores=best_scores([stints.scores, table]))
        if not own.all() and "date" in scores and has_teams(scores):
            league = League(stints)
            stints = league.with_scores(league.games(scores[~own], list_teams(scores)))
    return stints


def _revise_players(
    fitted: Stints, given: Stints, ids: pd.Index
) -> tuple[dict[str, Any], list[object]]:
    """The fields that hold the players table, and the players whose details have changed.

    A table that came with a file only adds players to the user's own. One of the user's that
    lists everyone who has played can also empty a cell.
    """
    old, new = (cast_player_ids(each.players, ids).replace("", None) for each in (fitted, given))
    if given.embedded_players and not (fitted.embedded_players or old.empty):
        new = new.filter(old.columns).drop(old.index, errors="ignore")
    merged = merge_players([old, new], ids)
    if not given.embedded_players and fitted.player_ids.astype(ids.dtype).isin(new.index).all():
        merged.loc[new.index, new.columns] = new
    before = old.reindex_like(merged).astype(object).fillna("")
    changed = merged.index[(before != merged.astype(object).fillna("")).any(axis=1)]
    embedded = (fitted.embedded_players or old.empty) and (given.embedded_players or new.empty)
    return {"players": merged, "embedded_players": embedded}, changed.tolist()
