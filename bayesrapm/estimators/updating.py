"""Adding later games to a result."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesrapm.data.combine import concat
from bayesrapm.data.games import with_rest_after
from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.errors import InputError
from bayesrapm.model.model import Model
from bayesrapm.model.roster import Records
from bayesrapm.results.read import Result
from bayesrapm.results.tables import unpack_stints


def extended(result: Result, stints: Stints) -> Stints:
    """The result's own stints, and then these, which must all be later."""
    require_stints(stints)
    fitted = unpack_stints(result.idata)
    stints = replace(stints, games=with_rest_after(stints.games, fitted.games))
    everything = concat([fitted, stints], names=["the result", "the new stints"])
    if not everything.games.index[: len(fitted.games)].equals(fitted.games.index):
        last = fitted.games.iloc[-1]
        when = f"{last['date']:%Y-%m-%d}" if "date" in last else last["season"]
        raise InputError(
            f"update adds later games, and game {stints.games.index[0]} is before the end of the "
            f"result's, in {when}. Fit all the stints again."
        )
    return everything


def require_same_tables(result: Result, model: Model, records: Records) -> None:
    """The model's tables may have grown, but must say the same of what was already fitted."""
    fitted = result.stints.player_ids

    def rates(its: Model, roster: pd.DataFrame) -> np.ndarray:
        columns = [
            trait.column
            for trait in its.forward.traits.each
            if trait.column not in ("share", *records.players)
        ]
        return roster.rename(index=str).sort_index().filter(columns).to_numpy(float)

    # The latest season's rates change as it goes on.
    pairs = {
        "prior means or variances": [
            (old.given_values(column, fitted), new.given_values(column, fitted))
            for old, new in zip(result.model.players, model.players, strict=True)
            for column in ("entry_mean", "entry_variance")
        ],
        "box scores": [
            (rates(result.model, result.rosters[year]), rates(model, records.rosters[year]))
            for year in result.years[:-1]
        ],
    }
    for name, tables in pairs.items():
        if any(
            old.shape != new.shape or not np.allclose(old, new, equal_nan=True)
            for old, new in tables
        ):
            raise InputError(f"The result was fitted with other {name} than this model has.")
