"""Forecasting whole seasons from what was known before them."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from bayesrapm.analysis.marginals import tails
from bayesrapm.data.appearances import Appearances
from bayesrapm.data.games import in_last_share, in_seasons
from bayesrapm.data.league import League, TeamNames
from bayesrapm.data.stints import Stints, require_games, require_stints
from bayesrapm.data.tallies import outcome_columns
from bayesrapm.errors import InputError, progress, require_choice, require_positive, require_type
from bayesrapm.estimators.base import RAPM
from bayesrapm.evaluation.outside import OutsideForecasts, OutsideRatings, outside_entrant
from bayesrapm.evaluation.scores import HOME_ONLY, Backtest, score
from bayesrapm.evaluation.trial import Entrant, Fitter, Trial
from bayesrapm.forecasting.minutes import Outlook
from bayesrapm.forecasting.resolve import Resolver
from bayesrapm.io.tables import ArrowFrame, Source
from bayesrapm.model.targets import POINTS, Target
from bayesrapm.model.terms.context import Covariate

# The share of a lone season that is forecast.
USUAL_TEST = 0.3
_FIT_OPTIONS = ("engine", "draws", "chains", "tune", "cores", "target_accept")


def backtest(
    models: Mapping[str, RAPM | Fitter | OutsideRatings | OutsideForecasts | Source],
    stints: Stints,
    *,
    seasons: Sequence[str | int] | str | int | None = None,
    test: float | None = None,
    baseline: str | None = None,
    refit: bool | int = False,
    rosters: Source | None = None,
    teams: TeamNames = None,
    ci_prob: float = 0.9,
    resamples: int = 2000,
    n_jobs: int | None = None,
    random_seed: int | None = 0,
    progressbar: bool = True,
    **options: Any,
) -> Backtest:
    """Score models by how well they forecast the margins of games that they were not fitted to.

    Each target season is forecast from the seasons before it. A model is given a target game's
    lineups and their possessions, the schedule and the players table. It is not given the points,
    the tallies, or how possessions were split between the sides. Only games that every model covers
    are scored.

    Parameters
    ----------
    models
        A dict of models by name. An entry can also be `OutsideRatings` or `OutsideForecasts`, a
        table or path to read as one of those, or a function from stints to a result.
    stints
        All the games, both those to fit and those to forecast.
    seasons
        The seasons to forecast. The default is the last three, but never the first.
    test
        The share of the latest games to forecast, in place of whole seasons. If the stints have
        only one season, the default is 0.3.
    baseline
        The name of the model that the others are compared with; by default the first.
    refit
        Fit again during a target season, on the games played so far. True does so weekly, and a
        number does so every that many days.
    rosters
        Who could play, as for `forecast`. Models then see no lineups, and minutes and pace are
        predicted. With `refit=1` this tests forecasts made on the morning of each game.
    teams
        A dict from the tables' names for teams to the stints', for any that are not recognised.
    ci_prob
        The probability of the forecasts' intervals, and of those around differences between models.
    resamples
        How many times games are resampled to find the intervals around those differences.
    n_jobs
        How many fits run at once, as in joblib; -1 uses every core. Inside
        `joblib.parallel_config(backend="dask")` they run on a cluster.
    random_seed
        Seeds the fits and the resampling.
    progressbar
        Whether to show progress.
    **options
        Passed to each model's `fit`, such as `engine` and `draws`.

    Returns
    -------
    Backtest
        It has three tables: `leaderboard`, `comparisons` with the baseline, and every game's
        `forecasts`. A model named "home advantage", which knows nothing else, is always entered.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, seasons=2, random_seed=1).stints
    >>> scores = br.backtest({"ridge": br.RidgeRAPM(), "nail": br.NailRAPM()}, stints)
    >>> sorted(scores.leaderboard.index)
    ['home advantage', 'nail', 'ridge']
    >>> scores.comparisons.columns.tolist()
    ['rmse', 'difference', 'lower', 'upper', 'verdict']
    """
    require_stints(stints)
    require_games(stints, "A backtest")
    require_type("models", models, Mapping, "a dict of models by name")
    if not models or HOME_ONLY in models:
        raise InputError(f"models needs at least one entry, and none may be named {HOME_ONLY!r}.")
    entrants = {name: _entrant(name, model, stints, teams) for name, model in models.items()}
    entrants[HOME_ONLY] = None
    baseline = baseline or next(iter(models))
    require_choice("baseline", baseline, list(entrants))
    every = 7 if refit is True else refit or None
    require_positive("refit", refit, " of days", or_zero=True)
    if n_jobs == 0:
        raise InputError("The number of jobs must not be 0; -1 uses every core.")
    require_positive("resamples", resamples)
    tails(ci_prob)  # refuses a bad level before any fit
    if (refit or rosters is not None) and "date" not in stints.games:
        raise InputError("Refitting during a season, or working from rosters, needs a date column.")
    if unknown := set(options) - set(_FIT_OPTIONS):
        raise InputError(
            f"Neither backtest nor fit has an option {min(unknown)}. Those of fit are "
            f"{', '.join(_FIT_OPTIONS)}."
        )
    games = stints.games.assign(season=stints.games.get("season", ""))
    chosen = _choose_games(stints, seasons, test)
    target = _shared_target(entrants, stints.take_games(np.arange(len(games)) < chosen.argmax()))
    if rosters is not None and not target.is_points:
        raise InputError(f"Forecasts from rosters are of points, and not of {target.name}.")

    targets = _without_outcomes(stints.take_games(chosen), entrants)
    places, season = np.flatnonzero(chosen), pd.factorize(games["season"][chosen])[0]
    known = _count_known_games(targets.games, places, season, every)
    if rosters is None:
        shown = targets.blind()
    else:
        shown = _expect_lineups(stints, targets, rosters, teams, known)
    trials = [
        Trial(stints, places[own], shown.take_games(own), known[own], every, target)
        for own in season == np.unique(season)[:, None]
    ]
    jobs = list(itertools.product(entrants, trials))
    options = {"random_seed": random_seed, "progressbar": False} | options
    tables = Parallel(n_jobs, return_as="generator")(
        delayed(trial.table)(entrants[name], ci_prob, options) for name, trial in jobs
    )
    done = list(progress(tables, "Backtesting", progressbar, total=len(jobs), unit=" seasons"))
    forecasts = pd.concat(done, keys=[name for name, _ in jobs], names=["model"])
    covered = _find_covered_games(forecasts).to_numpy()
    forecasts = forecasts[np.tile(covered, len(entrants))]
    return score(forecasts, games[chosen][covered], baseline, ci_prob, resamples, random_seed)


def _entrant(name: str, model: object, stints: Stints, teams: TeamNames) -> Entrant:
    if isinstance(model, RAPM):
        return model.for_stints(stints)
    if isinstance(model, OutsideRatings | OutsideForecasts):
        return model
    if callable(model) and not isinstance(model, type):
        return model
    if isinstance(model, str | os.PathLike | ArrowFrame):
        return outside_entrant(model, teams=teams)
    raise InputError(
        f"models[{name!r}] must be a model such as RidgeRAPM(), a function that fits stints, or a "
        f"table of ratings or forecasts; got {type(model).__name__}."
    )


def _choose_games(
    stints: Stints, seasons: Sequence[str | int] | str | int | None, test: float | None
) -> np.ndarray:
    """Whether each game is forecast."""
    if test is not None and seasons is not None:
        raise InputError("seasons and test both choose the games to forecast; give one of them.")
    if test is not None or (seasons is None and len(stints.seasons) < 2):
        return in_last_share(stints.games, USUAL_TEST if test is None else test)
    chosen = in_seasons(stints.games, stints.seasons[1:][-3:] if seasons is None else seasons)
    if chosen[0]:
        raise InputError(
            f"{stints.seasons[0]} cannot be a target: there is no season before it. To forecast "
            "the latest games of a season, give test= instead."
        )
    return chosen


def _shared_target(entrants: Mapping[str, Entrant], earlier: Stints) -> Target:
    """What is forecast: the margin in points, or in the one other target of every entrant."""
    targets = {
        name: model._target if isinstance(model, RAPM) and not model._target.is_points else POINTS
        for name, model in entrants.items()
        if model
    }
    first, target = next(iter(targets.items()))
    for name, other in targets.items():
        if other != target:
            raise InputError(
                f"{first} forecasts {target.name} and {name} {other.name}. Backtest each target "
                "apart."
            )
    return target.measure(earlier)


def _without_outcomes(targets: Stints, entrants: Mapping[str, Entrant]) -> Stints:
    """The games to forecast, less the columns that tell how they went."""
    models = [model for model in entrants.values() if isinstance(model, RAPM)]
    given = [each for model in models for each in model.covariates or ()]
    covariates = [Covariate(each) if isinstance(each, str) else each for each in given]
    outcomes = {*outcome_columns(targets), *(each.name for each in covariates if each.outcome)}
    for each in covariates:
        if each.name in outcomes and not each.outcome:
            raise InputError(
                f"The covariate {each.name} tells how a game went, so no forecast may read it. "
                f"Give it as Covariate({each.name!r}, outcome=True)."
            )
    return replace(targets, extra=targets.extra.drop(columns=list(outcomes), errors="ignore"))


def _count_known_games(
    targets: pd.DataFrame, places: np.ndarray, season: np.ndarray, every: int | None
) -> np.ndarray:
    """For each target game, at these `places` among all games, how many precede its last refit."""
    period = np.zeros(len(places), int)
    if every:
        dates = targets["date"]
        period = ((dates - dates.groupby(season).transform("first")).dt.days // every).to_numpy()
    return pd.Series(places).groupby([season, period]).transform("first").to_numpy()


def _expect_lineups(
    stints: Stints, targets: Stints, source: Source, teams: TeamNames, known: np.ndarray
) -> Stints:
    """What was expected of the target games once the first `known` games had been played."""
    # A column that never changes within a game, such as its coaches, is part of the schedule.
    by_game = targets.extra.groupby(targets.game)
    fixed = by_game.first().loc[:, (by_game.nunique() <= 1).all()].set_axis(targets.games.index)
    games = targets.games.join(fixed.drop(columns=targets.games.columns, errors="ignore"))
    rosters = Resolver(League(stints, teams), source).rosters(games)
    mornings = stints.games["date"].to_numpy()[known]
    return Outlook(Appearances.of(stints), games, rosters, stints, mornings=mornings).stints()


def _find_covered_games(forecasts: pd.DataFrame) -> pd.Series:
    """By game, whether every entrant forecast it."""
    missed = forecasts["mean"].isna()
    covered = ~missed.groupby("game_id", sort=False).any()
    if not covered.any():
        worst = missed.groupby("model").sum().idxmax()
        raise InputError(
            f"No target game has a forecast from every entrant, and {worst} misses the most. "
            f"The stints' game ids look like {covered.index[0]}."
        )
    return covered
