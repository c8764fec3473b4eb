"""Adding later games to a result."""

import numpy as np

from bayesrapm.data.combine import concat
from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.errors import InputError
from bayesrapm.model.model import Model
from bayesrapm.model.space import StateSpace
from bayesrapm.model.terms.form import Form
from bayesrapm.results.read import Result
from bayesrapm.results.tables import unpack_stints


def extended(result: Result, stints: Stints) -> Stints:
    """The result's own stints, and then these, which must all be later."""
    require_stints(stints)
    fitted = unpack_stints(result.idata, result.players)
    everything = concat([fitted, stints], names=["the result", "the new stints"])
    if not everything.games.index[: len(fitted.games)].equals(fitted.games.index):
        last = fitted.games.iloc[-1]
        when = f"{last['date']:%Y-%m-%d}" if "date" in last else last["season"]
        raise InputError(
            f"update adds later games, and game {stints.games.index[0]} is before the end of the "
            f"result's, in {when}. Fit all the stints again."
        )
    return everything


def require_same_tables(result: Result, space: StateSpace) -> None:
    """The model's tables may have grown, but must say the same of what was already fitted."""
    fitted, before, after = result.stints.player_ids, result.model, space.model
    given = [
        (old.given_values(column, fitted), new.given_values(column, fitted))
        for old, new in zip(before.players, after.players, strict=True)
        for column in ("entry_mean", "entry_variance")
    ]
    if not all(np.allclose(old, new, equal_nan=True) for old, new in given):
        raise InputError(
            "The result was fitted with other prior means or variances than this model has."
        )

    names, rosters = _box_columns(after), space.periods[-1].records.rosters
    # The latest season's rates change as it goes on.
    rates = [
        [
            roster.rename(index=str).sort_index().filter(names)
            for roster in (result.rosters[year], rosters[year])
        ]
        for year in result.years[:-1]
        if names
    ]
    if _box_columns(before) != names or not all(
        np.allclose(old, new, equal_nan=True) for old, new in rates
    ):
        raise InputError("The result was fitted with other box scores than this model has.")


def _box_columns(model: Model) -> list[str]:
    """What the model takes from box scores, whether totals or game logs."""
    totals = [
        t.name for t in model.forward.traits.each if t.is_seasonal and t.name != "playing_time"
    ]
    logs = [term.play.logs for term in model.terms if isinstance(term, Form)]
    return [*totals, *(logs[0].names if logs and logs[0] else ())]
