"""The settings that every model takes, written once and shown in each model's help."""

import inspect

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


def with_shared_parameters[T: type](model: T) -> T:
    """Put the shared settings in the place that the class's docstring keeps for them."""
    if model.__doc__:  # python -OO strips it
        model.__doc__ = inspect.cleandoc(model.__doc__).replace(_PLACEHOLDER, _SHARED_PARAMETERS)
    return model
