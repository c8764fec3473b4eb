"""What variables and columns are called."""

import pandas as pd

from bayesrapm.model.model import Model
from bayesrapm.model.roster import season_labels
from bayesrapm.model.terms.standard import COVARIATES, HOME, SCORING_LEVELS


def rating_variable(side: str, history: bool = False) -> str:
    """What a posterior calls a side's ratings: rating, offense, career, career_offense..."""
    return f"career_{side}".removesuffix("_rating") if history else side


def column_name(side: str, quantity: str) -> str:
    """What a table calls a side's quantity: mean, offense_mean, prior_variance..."""
    return quantity if side == "rating" else f"{side}_{quantity}"


def address(
    model: Model, term: str, season: str, labels: pd.Index
) -> tuple[str, dict[str, pd.Index]]:
    """The posterior variable that holds a term's draws in a season, and their coordinates."""
    rated = term in ("rating", *model.sides)
    dim = "player" if rated else model[term].dim
    if model.over_time and term in (HOME, COVARIATES):
        return "season_term", {"season": pd.Index([season]), "term": labels}
    lasting = term == SCORING_LEVELS or (
        not rated and model.joint and model[term].over_time == "constant"
    )
    if lasting or not model.over_time:
        return term, {dim: labels} if dim else {}
    labels = pd.Index(season_labels({season: labels}))
    if rated:
        return rating_variable(term, history=True), {"player_season": labels}
    return f"season_{term}", {f"{term}_season": labels}


def derived(model: Model) -> set[str]:
    """The variables of a PyMC model that are parts of its coefficients."""
    ratings = {
        rating_variable(s, history) for s in ("rating", *model.sides) for history in (False, True)
    }
    return ratings | {term.name for term in model.terms}
