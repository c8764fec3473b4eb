"""The settings that every model takes: their help, and the rules that they must satisfy."""

import inspect
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bayesrapm.data.league import League
from bayesrapm.data.stints import Stints
from bayesrapm.errors import DataWarning, InputError, require_type, warn
from bayesrapm.model.priors import ByFacet, Priors, by_facet
from bayesrapm.model.terms.base import Term
from bayesrapm.model.terms.context import Covariate

_SHARED_PARAMETERS = """\
offense_defense
    Whether to rate offense and defense separately. The rating is then their sum, and higher is
    better on both sides.
terms
    Further effects to estimate beside the players: `Effect`, `Pairs`, `Group`, or a `Term` of
    your own.
target
    What players are rated on: "points", "luck_adjusted", "shooting", "turnovers", "rebounding",
    "free_throws", or a `Target` of your own.
covariates
    Things other than the players that move a stint's margin: "possession_imbalance",
    "running_lead", "back_to_back", the name of a numeric column, or a `Covariate`. By default
    the random walk uses those of the first three that the data allow, and other models use none.
player_covariates
    What informs a player's prior mean: "age", "draft", "playing_time", or columns of the players
    table. "recent_minutes", "recent_starts" and "games_missed" change game by game. Their effects
    are learned from the stints, and those of age and draft start from what is usual. Ridge uses
    none by default; give `()` for none in other models.
entry_sd_by
    Player covariates that widen or narrow the prior of a player's first season, such as ["draft"].
box_scores
    A file or frame of box scores. Game logs, with a row for each player and game, inform later
    games. Totals by season and player_id inform the next season.
prior_mean
    Your own prior means for each player's first season, as a dict or Series by player_id. For
    offense and defense, give a frame with those two columns; otherwise each side gets half.
priors
    Priors to use in place of those in `default_priors`, by name.
scales
    Values for scales that the model would otherwise learn, such as {"team_sd": 1} or
    {"drift_sd[offense]": 0.8}. A scale is a number that says how much coefficients vary.
likelihood
    The distribution of a stint's outcome. Any but "normal" needs the PyMC engine: "student_t",
    "poisson", "binomial" or a `Likelihood`.
"""
_PLACEHOLDER = "...\n    The settings that every model shares.\n"
TABLES = {"box_scores", "prior_mean", "prior_variance"}
# Names that a result already uses for something else.
_TAKEN = {"offense", "defense", "career", "coefficients", "stints", "form"}
_TAKEN |= {"chain", "draw", "player", "season", "term", "side", "covariate", "effect"}
_TAKEN |= {"entry", "drift", "prior", "deviation"}
# No season of any league is rated with a λ this large.
ERASING = 100


def with_shared_parameters[T: type](model: T) -> T:
    """Put the shared settings in the place that the class's docstring keeps for them."""
    if model.__doc__:  # python -OO strips it
        model.__doc__ = inspect.cleandoc(model.__doc__).replace(_PLACEHOLDER, _SHARED_PARAMETERS)
    return model


def check_terms(given: Any, priors: Priors) -> tuple[Term, ...]:
    """Check one term or several, and refuse a name that is taken."""
    terms, taken = [], _TAKEN | set(priors)
    for term in given if isinstance(given, list | tuple) else [given]:
        require_type("Each of terms", term, Term, 'a term such as Effect("team")')
        terms.append(term.check_settings())
        if (name := terms[-1].name) in taken:
            raise InputError(f"The name {name!r} is taken. Give that term another, with name=.")
        taken.add(name)
    return tuple(terms)


def check_list(name: str, given: Any) -> tuple[Any, ...]:
    """Make a tuple of one covariate or several, and refuse any that is repeated."""
    listed = (given,) if isinstance(given, str | Covariate) else tuple(given)
    if len({getattr(each, "name", each) for each in listed}) < len(listed):
        raise InputError(f"{name} must not repeat; got {list(listed)}.")
    return listed


def fixed_penalties(penalty: ByFacet | None, facets: Sequence[str]) -> np.ndarray | None:
    """A penalty for each facet, if the setting gives any."""
    if penalty is None:
        return None
    values = by_facet("penalty", penalty, len(facets), ", or the prior is improper")
    return np.broadcast_to(values, len(facets))


def warn_if_erasing(penalty: object, stints: Stints) -> None:
    is_given = isinstance(penalty, Real | Iterable) and not isinstance(penalty, str)
    if is_given and (largest := np.max(np.asarray(penalty, float))) > ERASING:
        warn(
            f"A penalty of {largest:g} shrinks every rating to nothing, since it is multiplied by "
            f"the possessions. For {largest:g} on raw possessions, give "
            f"{largest / stints.weight.sum():.3g}.",
            DataWarning,
        )


type GivenValues = pd.Series | pd.DataFrame | Mapping[int, float] | Mapping[str, float]


def given_priors(
    means: GivenValues | None, variances: GivenValues | None, facets: Sequence[str], stints: Stints
) -> dict[str, pd.DataFrame]:
    """For each facet, `entry_mean` and `entry_variance` by player_id as text, if they are given."""
    columns: dict[str, dict[str, pd.Series]] = {facet: {} for facet in facets}
    if isinstance(means, pd.DataFrame) and not set(facets) <= set(means):
        raise InputError(
            f"prior_mean must be a Series, or a frame with columns {' and '.join(facets)}; "
            f"got columns {list(means)}."
        )
    for facet, own in columns.items():
        if isinstance(means, pd.DataFrame):
            own["entry_mean"] = _values_by_player(means[facet], "prior_mean", stints)
        elif means is not None:
            own["entry_mean"] = _values_by_player(means, "prior_mean", stints) / len(facets)
        if variances is not None:
            values = _values_by_player(variances, "prior_variance", stints)
            if (values <= 0).any():
                raise InputError(
                    f"prior_variance must be positive; got {values.min()} for player "
                    f"{values.idxmin()}."
                )
            own["entry_variance"] = values / len(facets)
    return {facet: pd.DataFrame(own) for facet, own in columns.items()}


def _values_by_player(given: GivenValues, name: str, stints: Stints) -> pd.Series:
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
