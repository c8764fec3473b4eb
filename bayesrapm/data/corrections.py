"""Bringing stints up to date with a later reading, which may add games and correct others."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from bayesrapm.data.calendar import season_labels, season_years
from bayesrapm.data.combine import concat, in_time_order, require_alike
from bayesrapm.data.games import FACTS, FLAGS, REST, TEAMS, chronological, is_among, teams_of
from bayesrapm.data.league import League, TeamNames, under_new_ids
from bayesrapm.data.matching import lineup_keys, match_stints, stint_keys
from bayesrapm.data.per_stint import RowChoice
from bayesrapm.data.players import merge_players, with_id_type
from bayesrapm.data.scores import SHORTEST_GAME, best_scores, no_scores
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
    """Each game once, as the later reading has it if it has it whole."""
    league = League(fitted, teams)
    stints = _in_seasons_of(fitted, league.stints(stints))
    require_alike([fitted, stints], _NAMES)
    _require_known_players(league, stints)
    if (given := _without_earlier_seasons(fitted, stints)) is None:
        revision = Revision(fitted, [])
    elif fitted.has_games:
        revision = _with_games(_with_own_rest(fitted), given)
    else:
        revision = Revision(_appended(fitted, given), given.games.index.tolist())
    fields, changed = _revised_players(fitted, stints, revision.stints.player_ids)
    revised = replace(revision.stints, choices=fitted.choices, **fields)
    return replace(revision, stints=revised, players=changed)


def _with_games(fitted: Stints, given: Stints) -> Revision:
    place = match_stints(given, fitted, season_years(given.games, fitted.games))
    new = place < 0
    ids = pd.Series(fitted.games.index[place], given.games.index)
    ids[new] = under_new_ids(given.games[new], fitted.games.index).index
    given = _with_ids_and_facts(given, ids, fitted)
    chosen = _chosen_alike(fitted, given)
    whole = ~new & ~_less_complete(given, fitted, place)
    added = given.games.index[new].intersection(chosen.games.index)
    corrected = _differing(chosen, fitted, given.games.index[whole])

    kept, taken = ~fitted.games.index.isin(corrected), chosen.games.index.isin([*added, *corrected])
    parts = [
        each.take_games(keep) for each, keep in ((fitted, kept), (chosen, taken)) if keep.any()
    ]
    stints = _in_order_of(concat(parts, names=_NAMES), fitted.games, given.games)
    stints = _with_scores(stints, fitted, chosen, corrected)
    before, after = (each.scores["margin"].fillna(0) for each in (fitted, stints))
    rescored = after.index[after != before.reindex(after.index, fill_value=0)]
    rescored = rescored.difference([*added, *corrected])
    return Revision(stints, added.tolist(), corrected.tolist(), rescored.tolist(), ids=ids)


def _with_own_rest(stints: Stints) -> Stints:
    """Back-to-backs that do not follow from the dates are the user's, and must outlast joining."""
    games, derived = stints.games, chronological(stints.games)
    for name in games.columns.intersection(REST).difference(stints.extra.columns):
        own = games[name].astype("boolean").where(games[name] != derived.get(name, False))
        if own.count():
            stints = replace(stints, extra=stints.extra.assign(**{name: own.array[stints.game]}))
    return stints


def _in_seasons_of(fitted: Stints, given: Stints) -> Stints:
    if "season" not in fitted.games or "date" not in fitted.games or "date" not in given.games:
        return given
    labels = season_labels(given.games, season_years(given.games, fitted.games), fitted.games)
    return in_time_order(replace(given, games=given.games.assign(season=labels)))


def _require_known_players(league: League, given: Stints) -> None:
    """Teams that have played this season cannot be made up of strangers."""
    fitted = league.played.games
    if not set(TEAMS) <= set(fitted) & set(given.games):
        return
    year = league.latest_year
    seen = teams_of(fitted[fitted["year"] == year] if "year" in fitted else fitted)
    again = given.games[list(TEAMS)].isin(seen).to_numpy()
    again = again & (season_years(given.games, fitted) == year)[:, None]
    known = given.player_ids.astype(str).isin(league.played.player_ids.astype(str))
    strangers = ~known[given.lineups[again[given.game]]]
    if strangers.size and strangers.mean() > _MOST_STRANGERS:
        raise InputError(
            f"The new stints have other players on the same teams: their ids look like "
            f"{given.player_ids[0]}, and the result's like {league.played.player_ids[0]}. Use the "
            "same ids in both."
        )


def _without_earlier_seasons(fitted: Stints, given: Stints) -> Stints | None:
    """A fit of one season is to stay one, though a folder of them all is given."""
    first = fitted.games["year"].iloc[0] if "year" in fitted.games else 0
    earlier = season_years(given.games, fitted.games) < first
    if earlier.any():
        warn(
            f"Games from seasons before the result's first are left out: {earlier.sum():,}. To "
            "add those seasons, fit all the stints again.",
            DataWarning,
        )
    return None if earlier.all() else given.take_games(~earlier)


def _appended(fitted: Stints, given: Stints) -> Stints:
    """Without games nothing can be corrected, so the stints must all be new."""
    given = _chosen_alike(fitted, given)
    if np.isin(stint_keys(given)[1], stint_keys(fitted)[1]).mean() > 0.9:
        raise InputError(
            "The result already has these stints, and without game ids cannot tell which are new. "
            "Give only new stints, or fit them all again."
        )
    return concat([fitted, given], names=_NAMES)


def _with_ids_and_facts(given: Stints, ids: pd.Series, fitted: Stints) -> Stints:
    """Under the result's ids, and with what it knows of these games that they do not say."""
    games = given.games.set_axis(pd.Index(ids, name="game_id"))
    unsaid = fitted.games.filter(FACTS).drop(columns=games.columns, errors="ignore")
    games = games.join(unsaid)
    games = games.assign(**{name: games[name] == 1 for name in FLAGS if name in games})
    own = is_among(given.scores.index, ids.index)
    lacking = under_new_ids(given.scores[~own], games.index)
    return replace(given, games=games, scores=best_scores([given.scores[own].rename(ids), lacking]))


def _less_complete(given: Stints, fitted: Stints, place: np.ndarray) -> np.ndarray:
    """The games that are given only in part, and of which the result has more than that part."""
    own, theirs = given.game_weight, fitted.game_weight
    partial = (place >= 0) & (own < SHORTEST_GAME * np.minimum(theirs[place], np.median(theirs)))
    if partial.any():
        warn(
            f"Games given only in part stay as the result has them: {partial.sum():,}, such as "
            f"{given.games.index[partial][0]}. To correct a game, give all of it.",
            DataWarning,
        )
    return partial


def _chosen_alike(fitted: Stints, given: Stints) -> Stints:
    """The stints, filtered and weighted as the result's were."""
    ours, theirs = list(fitted.choices), list(given.choices)
    if given.importance is not None and fitted.importance is not None and not theirs:
        ours = [c for c in ours if c.kind != "weight" or c.can_repeat]  # the table brings its own
    for choice in ours:
        if theirs and _is_alike(choice, theirs[0]):
            theirs.pop(0)
        elif choice.can_repeat and choice.kind not in (each.kind for each in theirs):
            given = _repeated(choice, given)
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


def _repeated(choice: RowChoice, given: Stints) -> Stints:
    try:
        return (given.filter if choice.kind == "filter" else given.weighted)(choice.expression)
    except InputError as error:
        raise InputError(f"The new stints need the result's {choice.kind}. {error}") from None


def _differing(chosen: Stints, fitted: Stints, shared: pd.Index) -> pd.Index:
    """Of the games that both have, those whose stints or facts are not the same."""
    if shared.empty:
        return shared
    columns = chosen.extra.columns.intersection(fitted.extra.columns).difference(REST)
    facts = chosen.games.filter(FACTS).columns.union(chosen.extra.columns.intersection(REST))
    ours, theirs = (
        _contents(each, shared, columns, facts, with_lead=fitted.lead is not None)
        for each in (chosen, fitted)
    )
    return shared[ours != theirs]


def _contents(
    stints: Stints, ids: pd.Index, columns: pd.Index, facts: pd.Index, with_lead: bool
) -> np.ndarray:
    """A hash of each of these games, or 0 for one that has no stints."""
    hashes, keep = np.zeros(len(ids), np.uint64), is_among(stints.games.index, ids)
    if not keep.any():
        return hashes
    stints = stints.take_games(keep)
    assert stints.points is not None
    first = np.searchsorted(stints.game, np.arange(len(stints.games)))
    numbers = [np.arange(len(stints)) - first[stints.game], *stints.possessions.T, *stints.points.T]
    numbers.append(np.ones(len(stints)) if stints.importance is None else stints.importance)
    if with_lead and stints.lead is not None:
        numbers.append(stints.lead)
    parts = [pd.DataFrame(lineup_keys(stints)), pd.DataFrame(np.column_stack(numbers) + 0.0)]
    rows = pd.concat([*parts, _plain(stints.extra[columns])], axis=1)
    games = stints.games.reindex(columns=facts)
    games = games.assign(**{name: games[name] == 1 for name in (*FLAGS, *REST) if name in games})
    whole = np.add.reduceat(hash_pandas_object(rows, index=False).to_numpy(), first)
    if len(facts):
        whole += hash_pandas_object(_plain(games), index=False).to_numpy()
    hashes[ids.get_indexer(stints.games.index)] = whole
    return hashes


def _plain(table: pd.DataFrame) -> pd.DataFrame:
    """Floats and text alone, as a saved result gives a table back."""
    return pd.DataFrame(
        {
            name: column.to_numpy(float, na_value=np.nan)
            if pd.api.types.is_numeric_dtype(column)
            else column.astype("str").fillna("")
            for name, column in table.items()
        },
        table.index,
    )


def _in_order_of(stints: Stints, fitted: pd.DataFrame, given: pd.DataFrame) -> Stints:
    """A day's games keep their order, unless the later reading has all of them."""
    games = stints.games
    old, new = (each.index.get_indexer(games.index) for each in (fitted, given))
    day = games.get("date", games.get("season", pd.Series(0, games.index)))
    whole = pd.Series(new >= 0).groupby(day.to_numpy()).transform("all").to_numpy()
    order = np.argsort(np.where(whole | (old < 0), len(fitted) + new, old), kind="stable")
    game = np.argsort(order).astype(np.int32)[stints.game]
    return in_time_order(replace(stints, games=games.iloc[order], game=game))


def _with_scores(stints: Stints, fitted: Stints, chosen: Stints, corrected: pd.Index) -> Stints:
    """The best scores of both readings. A corrected game keeps its real score but not its sum."""
    old = fitted.scores[~(fitted.scores.index.isin(corrected) & fitted.scores["home_score"].isna())]
    stints = replace(stints, scores=no_scores())
    for scores, games in ((old, fitted.games), (chosen.scores, chosen.games)):
        own = is_among(scores.index, games.index) & is_among(scores.index, stints.games.index)
        table = scores[own]
        if "home_team" in table:  # a correction may have exchanged the sides
            hosts = stints.games["home_team"][table.index]
            table = table[table["home_team"].fillna(hosts) == hosts]
        stints = replace(stints, scores=best_scores([stints.scores, table]))
        if not own.all() and {"date", *TEAMS} <= set(scores):
            league = League(stints)
            stints = league.with_scores(league.games(scores[~own], teams_of(scores)))
    return stints


def _revised_players(
    fitted: Stints, given: Stints, ids: pd.Index
) -> tuple[dict[str, Any], list[object]]:
    """The fields that hold the players table, and the players whose details have changed.

    A table that came with a file only adds players to the user's own. One of the user's that
    lists everyone who has played can also empty a cell.
    """
    old, new = (with_id_type(each.players, ids).replace("", None) for each in (fitted, given))
    if given.embedded_players and not (fitted.embedded_players or old.empty):
        new = new.filter(old.columns).drop(old.index, errors="ignore")
    merged = merge_players([old, new], ids)
    if not given.embedded_players and fitted.player_ids.astype(ids.dtype).isin(new.index).all():
        merged.loc[new.index, new.columns] = new
    before, after = (
        each.reindex(merged.index, columns=merged.columns).astype(object) for each in (old, merged)
    )
    changed = merged.index[(before.fillna("") != after.fillna("")).any(axis=1)]
    embedded = (fitted.embedded_players or old.empty) and (given.embedded_players or new.empty)
    return {"players": merged, "embedded_players": embedded}, changed.tolist()
