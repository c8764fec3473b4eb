"""Forecasting whole seasons from what was known before them."""

import itertools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from joblib import Parallel, delayed

from bayesrapm.data.selection import in_seasons, latest
from bayesrapm.data.stints import Stints, require_games, require_stints
from bayesrapm.errors import InputError, require_choice, require_positive, require_type
from bayesrapm.estimators.base import RAPM
from bayesrapm.evaluation.outside import OutsideRatings, home_forecast
from bayesrapm.evaluation.scores import HOME_ONLY, Backtest, score
from bayesrapm.io.tables import ArrowFrame, Source
from bayesrapm.model.targets import POINTS, Measure
from bayesrapm.progress import progress
from bayesrapm.results.marginals import StudentT, tails
from bayesrapm.results.predict import observed, predictive
from bayesrapm.results.read import Result

type Fitter = Callable[[Stints], xr.DataTree]
type Entrant = RAPM | Fitter | OutsideRatings | None

# The share of a lone season that is forecast.
USUAL_TEST = 0.3
_FIT_OPTIONS = ("engine", "draws", "chains", "tune", "cores", "target_accept")


def backtest(
    models: Mapping[str, RAPM | Fitter | OutsideRatings | Source],
    stints: Stints,
    *,
    seasons: Sequence[str | int] | str | int | None = None,
    test: float | None = None,
    baseline: str | None = None,
    refit: bool | int = False,
    ci_prob: float = 0.9,
    resamples: int = 2000,
    n_jobs: int | None = None,
    random_seed: int | None = 0,
    progressbar: bool = True,
    **options: Any,
) -> Backtest:
    """Score each model's forecasts of game margins in the target seasons.

    A model sees the earlier seasons. Of a target game it sees lineups, possessions per side, the
    schedule and biographies, but no points and no split of possessions.

    Parameters
    ----------
    models
        Models by name. A table of ratings, or its path, enters as `OutsideRatings`. A function
        from stints to a result also enters, such as one that ends in `as_result`.
    seasons
        The targets; by default the last three, and never the first.
    test
        In place of whole seasons, the share of the latest games to forecast. For one season it is
        0.3 by default.
    baseline
        The model that the others are compared with; by default the first.
    refit
        Refit through a target season on the games played so far: weekly, or every so many days.
    n_jobs
        As in joblib, so `joblib.parallel_config(backend="dask")` sends the fits to a cluster.
    options
        Passed to each model's `fit`, such as `engine` and `draws`.
    """
    require_stints(stints)
    require_games(stints, "A backtest")
    require_type("models", models, Mapping, "a dict of models by name")
    if not models or HOME_ONLY in models:
        raise InputError(f"models needs at least one entry, and none may be named {HOME_ONLY!r}.")
    entrants = {name: _entrant(name, model, stints) for name, model in models.items()} | {
        HOME_ONLY: None
    }
    baseline = baseline or next(iter(models))
    require_choice("baseline", baseline, list(entrants))
    every = 7 if refit is True else refit or None
    require_positive("refit", refit, " of days", or_zero=True)
    if n_jobs == 0:
        raise InputError("The number of jobs must not be 0; -1 uses every core.")
    require_positive("resamples", resamples)
    tails(ci_prob)  # refuses a bad level before any fit
    if refit and "date" not in stints.games:
        raise InputError("Refitting during a season needs a date column.")
    if unknown := set(options) - set(_FIT_OPTIONS):
        raise InputError(
            f"Neither backtest nor fit has an option {min(unknown)}. Those of fit are "
            f"{', '.join(_FIT_OPTIONS)}."
        )
    games = stints.games.assign(season=stints.games.get("season", ""))
    chosen = _targets(stints, seasons, test)
    measure = _shared_measure(entrants, stints.take_games(np.arange(len(games)) < chosen.argmax()))
    parts = [
        np.flatnonzero(chosen & (games["season"] == s)) for s in games["season"][chosen].unique()
    ]

    jobs = list(itertools.product(entrants, parts))
    options = {"random_seed": random_seed, "progressbar": False} | options
    tables = Parallel(n_jobs, return_as="generator")(
        delayed(_season)(entrants[name], stints, part, every, measure, ci_prob, options)
        for name, part in jobs
    )
    done = list(progress(tables, "Backtesting", progressbar, total=len(jobs), unit=" seasons"))
    forecasts = pd.concat(done, keys=[name for name, _ in jobs], names=["model"])
    return score(forecasts, games[chosen], baseline, ci_prob, resamples, random_seed)


def _entrant(name: str, model: object, stints: Stints) -> Entrant:
    if isinstance(model, RAPM):
        return model.for_stints(stints)
    if isinstance(model, OutsideRatings) or (callable(model) and not isinstance(model, type)):
        return model
    if isinstance(model, str | os.PathLike | ArrowFrame):
        return OutsideRatings(model)
    raise InputError(
        f"models[{name!r}] must be a model such as RidgeRAPM(), a function that fits stints, or a "
        f"table of ratings; got {type(model).__name__}."
    )


def _targets(
    stints: Stints, seasons: Sequence[str | int] | str | int | None, test: float | None
) -> np.ndarray:
    """Whether each game is forecast."""
    if test is not None and seasons is not None:
        raise InputError("seasons and test both choose the games to forecast; give one of them.")
    if test is not None or (seasons is None and len(stints.seasons) < 2):
        return latest(stints.games, USUAL_TEST if test is None else test)
    chosen = in_seasons(stints.games, stints.seasons[1:][-3:] if seasons is None else seasons)
    if chosen[0]:
        raise InputError(
            f"{stints.seasons[0]} cannot be a target: there is no season before it. To forecast "
            "the latest games of a season, give test= instead."
        )
    return chosen


def _shared_measure(entrants: Mapping[str, Entrant], earlier: Stints) -> Measure:
    """What is forecast: the margin in points, or in the one other target of every entrant."""
    targets = {
        name: model._target
        if isinstance(model, RAPM) and not model._target.is_points
        else POINTS.target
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
    return Measure.of(target, earlier)


def _season(
    model: Entrant,
    stints: Stints,
    games: np.ndarray,
    every: int | None,
    measure: Measure,
    ci_prob: float,
    options: dict[str, Any],
) -> pd.DataFrame:
    """One entrant's forecasts of some games of a season. In time order, the past is a prefix."""
    position, period = np.arange(len(stints.games)), np.zeros(len(games), int)
    season = stints.games["season"].iloc[games[0]] if stints.seasons else ""
    if every:
        dates = stints.games["date"].iloc[games]
        period = ((dates - dates.iloc[0]).dt.days // every).to_numpy()
    if (
        isinstance(model, RAPM)
        and stints.seasons
        and stints.games["season"].iloc[games[0] - 1] == season
    ):
        model = model.withholding(season)

    tables = []
    for number in np.unique(period):
        ahead = games[period == number]
        train, test = (
            stints.take_games(position < ahead[0]),
            stints.take_games(np.isin(position, ahead)),
        )
        if model is None:
            forecast = home_forecast(train, test.blind(), observed(train, "game", measure))
        elif isinstance(model, OutsideRatings):
            forecast = model.forecast(train, test.blind())
        else:
            idata = _fitted(model, train, options)
            forecast = predictive(Result(idata), test.blind(), "game", trusted=True)
            if isinstance(model, RAPM) and every and not number:
                model = model.withholding(season).for_refits(idata, season)
        tables.append(
            _table(forecast, test, observed(test, "game", measure), ci_prob).assign(season=season)
        )
    return pd.concat(tables)


def _fitted(model: RAPM | Fitter, train: Stints, options: dict[str, Any]) -> xr.DataTree:
    if not isinstance(model, RAPM):
        return model(train)
    engine = options.get("engine", "pymc" if model.why_not_exact else "exact")
    draws = 1000 * (engine != "exact" or model.needs_draws)
    return model.fit(train, **{"engine": engine, "draws": draws} | options)


def _table(forecast: StudentT, test: Stints, margin: np.ndarray, ci_prob: float) -> pd.DataFrame:
    return pd.DataFrame({"season": ""}, test.games.index).assign(
        margin=margin,
        possessions=test.game_weight,
        **forecast.interval(ci_prob),
        p_home_win=1 - forecast.cdf(0),
        log_score=forecast.log_density(margin),
    )
