"""Putting stints together, and in order."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data.cells import locate
from bayesrapm.data.choices import RowChoice
from bayesrapm.data.games import apply_given_rest, best_scores, game_keys, sort_games
from bayesrapm.data.names import merge_players
from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.errors import InputError


def concat(parts: Iterable[Stints], *, names: Sequence[str] | None = None) -> Stints:
    """Join stints of different games.

    Parameters
    ----------
    parts
        A list of `Stints`. They must agree on the size of a lineup, and on whether they have
        points, games, dates, seasons and a home side. No game may be in two of them.
    names
        What error messages call the parts.

    Returns
    -------
    Stints
        All the parts' games, in time order.

    Examples
    --------
    >>> stints = br.simulate(teams=4, games=10, random_seed=1).stints
    >>> earlier, later = stints.split()
    >>> br.concat([later, earlier]).digest == stints.digest
    True
    """
    parts = list(parts)
    for part in parts:
        require_stints(part)
    if not parts:
        raise InputError("There are no stints to join: the list is empty.")
    if len(parts) == 1:
        return parts[0]
    names = names or [f"part {number}" for number in range(1, len(parts) + 1)]
    require_alike(parts, names)
    _require_different_games(parts, names)

    player_ids, lineups = _shared_players(parts)
    games = pd.concat([part.games for part in parts])
    games = games[~games.index.duplicated()]  # only stand-ins for games can be in two parts
    game = [games.index.get_indexer(part.games.index)[part.game] for part in parts]
    points = [part.points for part in parts if part.points is not None]
    leads = [part.lead for part in parts if part.lead is not None]
    importance = [np.ones(len(p)) if p.importance is None else p.importance for p in parts]
    weighted = any(part.importance is not None for part in parts)
    joined = Stints(
        player_ids=player_ids,
        lineups=lineups,
        possessions=np.concatenate([part.possessions for part in parts]),
        points=np.concatenate(points) if points else None,
        game=np.concatenate(game, dtype=np.int32),
        games=games,
        extra=pd.concat([part.extra for part in parts], ignore_index=True),
        players=merge_players([part.players for part in parts], player_ids),
        has_home=parts[0].has_home,
        left_out=_left_out(parts),
        lead=np.concatenate(leads) if len(leads) == len(parts) else None,
        importance=np.concatenate(importance) if weighted else None,
        has_games=parts[0].has_games,
        sources=tuple(dict.fromkeys(name for part in parts for name in part.sources)),
        scores=best_scores(part.scores for part in parts),
        choices=_shared_choices(parts),
        margin_only=any(part.margin_only for part in parts),
        embedded_players=all(part.embedded_players or part.players.empty for part in parts),
    )
    return sort_stints(joined)


def sort_stints(stints: Stints) -> Stints:
    """Sort the games, and keep each game's rows together in the order that they came."""
    games = sort_games(stints.games)
    game = games.index.get_indexer(stints.games.index).astype(np.int32)[stints.game]
    stints = replace(stints, games=games, game=game)
    if (np.diff(game) < 0).any():
        stints = stints.take_rows(game.argsort(kind="stable"))
    games = apply_given_rest(stints.games, stints.game, stints.extra)
    scores = stints.scores
    if len(scores) and "season" in games:  # playoffs may have taken their regular season's label
        seasons = games["season"].reindex(scores.index).fillna(scores["season"])
        scores = scores.assign(season=seasons)
    return replace(stints, games=games, scores=scores)


def require_alike(parts: list[Stints], names: Sequence[str]) -> None:
    for traits in zip(*map(_traits, parts), strict=True):
        for trait, name in zip(traits, names, strict=True):
            if trait != traits[0]:
                raise InputError(
                    f"Cannot join {names[0]}, which has {traits[0]}, and {name}, which has {trait}."
                )


def _traits(part: Stints) -> list[str]:
    """What parts must agree on, in the words of the error."""
    return [
        f"{part.lineups.shape[2]} players a side",
        "a home side" if part.has_home else "no home side",
        "no points" if part.points is None else "points",
        "game ids" if part.has_games else "no game ids",
        "seasons" if "season" in part.games else "no seasons",
        "dates" if "date" in part.games else "no dates",
    ]


def _require_different_games(parts: list[Stints], names: Sequence[str]) -> None:
    ids = parts[0].games.index.append([part.games.index for part in parts[1:]])
    if not parts[0].has_games:
        if len({part.digest for part in parts}) < len(parts):
            raise InputError(f"The same stints are given twice among {', '.join(names)}.")
        return
    keys = game_keys(ids)
    if keys.has_duplicates:
        owners = np.repeat(names, [len(part.games) for part in parts])
        first, second = np.flatnonzero(keys == keys[keys.duplicated()][0])[:2]
        raise InputError(
            f"Game {ids[first]} is given twice: in {owners[first]} and in {owners[second]}. "
            "Give each game once, under a game_id of its own."
        )


def _shared_choices(parts: list[Stints]) -> tuple[RowChoice, ...]:
    """Parts that were filtered or weighted differently leave no one rule for games to come."""
    if len({part.choices for part in parts}) == 1:
        return parts[0].choices
    kinds = dict.fromkeys(choice.kind for part in parts for choice in part.choices)
    return tuple(RowChoice(kind, "") for kind in kinds)


def _left_out(parts: list[Stints]) -> dict[str, int]:
    """Parts that were selected from one reading each carry its counts, which must count once."""
    readings = {
        (part.sources or number, *part.left_out.items()): Counter(part.left_out)
        for number, part in enumerate(parts)
    }
    return dict(sum(readings.values(), Counter()))


def _shared_players(parts: list[Stints]) -> tuple[pd.Index, np.ndarray]:
    """The sorted ids of everyone, and all the lineups as positions in them."""
    own_ids = [part.player_ids for part in parts]
    if mixed := len({ids.dtype for ids in own_ids}) > 1:
        own_ids = [ids.astype("str") for ids in own_ids]
    player_ids = own_ids[0].append(own_ids[1:]).unique().sort_values()
    lineups = np.concatenate(
        [locate(player_ids, part.player_ids).astype(np.int32).take(part.lineups) for part in parts]
    )
    if mixed:  # as text, numbers sort differently
        lineups.sort()
    return player_ids, lineups
