"""From ratings to the points that a scoreboard shows."""

import pandas as pd

from bayesrapm.model.covariates import surviving_share
from bayesrapm.model.terms.standard import COVARIATES
from bayesrapm.results.predict import RECENT_GAMES
from bayesrapm.results.read import Result


def scoreboard_share(result: Result) -> float:
    """What a point of rating adds to the final margin, per 100 possessions.

    A model with the running lead rates players at an even score, and teams give back part of any
    lead. For other models it is 1.
    """
    (lead,) = result.indexes[-1].find(COVARIATES, pd.Index(["running_lead"]))
    if lead < 0 or not result.model.observation.measure.target.is_points:
        return 1.0
    stints = result.stints
    recent = stints.game >= len(stints.games) - RECENT_GAMES
    return float(surviving_share(stints, result.latest.mean[lead])[recent].mean())
