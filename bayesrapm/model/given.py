"""Prior means and variances that the user supplies, by player."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bayesrapm.data.league import League
from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError

type GivenValues = pd.Series | pd.DataFrame | Mapping[int, float] | Mapping[str, float]


def given_priors(
    means: GivenValues | None, variances: GivenValues | None, sides: Sequence[str], stints: Stints
) -> dict[str, pd.DataFrame]:
    """For each side, `entry_mean` and `entry_variance` by player_id as text, if they are given."""
    columns: dict[str, dict[str, pd.Series]] = {side: {} for side in sides}
    if isinstance(means, pd.DataFrame) and not set(sides) <= set(means):
        raise InputError(
            f"prior_mean must be a Series, or a frame with columns {' and '.join(sides)}; "
            f"got columns {list(means)}."
        )
    for side, own in columns.items():
        if isinstance(means, pd.DataFrame):
            own["entry_mean"] = _numbers(means[side], "prior_mean", stints)
        elif means is not None:
            own["entry_mean"] = _numbers(means, "prior_mean", stints) / len(sides)
        if variances is not None:
            values = _numbers(variances, "prior_variance", stints)
            if (values <= 0).any():
                raise InputError(
                    f"prior_variance must be positive; got {values.min()} for player "
                    f"{values.idxmin()}."
                )
            own["entry_variance"] = values / len(sides)
    return {side: pd.DataFrame(own) for side, own in columns.items()}


def _numbers(given: GivenValues, name: str, stints: Stints) -> pd.Series:
    if not isinstance(given, pd.Series | Mapping):
        raise InputError(
            f"{name} must be a Series or dict by player_id; got {type(given).__name__}."
        )
    series = pd.Series(given)
    codes, labels = pd.factorize(series.index.astype(str))
    ids = League(stints).player_labels(labels)[codes]
    values = pd.to_numeric(series, errors="coerce").astype(float).set_axis(ids)
    if not np.isfinite(values).all():
        row = np.argmin(np.isfinite(values))
        raise InputError(
            f"{name} must hold numbers; got {series.iloc[row]} for player {series.index[row]}."
        )
    if values.index.has_duplicates:
        raise InputError(f"{name} gives player {values.index[values.index.duplicated()][0]} twice.")
    if not values.index.isin(stints.player_ids.astype(str)).any():
        raise InputError(
            f"{name} must be indexed by player_id, and none of its ids is in the stints, "
            f"whose ids look like {stints.player_ids[0]}."
        )
    return values
