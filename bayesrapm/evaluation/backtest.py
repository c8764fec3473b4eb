"""Forecasting whole seasons from what was known before them."""

import itertools
import os
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from bayesrapm.data.stints import Stints, require_stints
from bayesrapm.errors import InputError, require_choice, require_positive, require_type
from bayesrapm.estimators.base import RAPM
from bayesrapm.evaluation.outside import OutsideRatings, home_forecast
from bayesrapm.evaluation.scores import HOME_ONLY, Backtest, score
from bayesrapm.io.tables import ArrowFrame, Source
from bayesrapm.progress import progress
from bayesrapm.results.marginals import StudentT, tails
from bayesrapm.results.predict import observed, predictive
from bayesrapm.results.read import Result

type Entrant = RAPM | OutsideRatings | None


def backtest(
    models: Mapping[str, RAPM | OutsideRatings | Source],
    stints: Stints,
    *,
    seasons: Sequence[str | int] | str | int | None = None,
    baseline: str | None = None,
    refit: bool | int = False,
    ci_prob: float = 0.9,
    resamples: int = 2000,
    n_jobs: int | None = None,
    random_seed: int | None = 0,
    progressbar: bool = True,
) -> Backtest:
    """Score each model's forecasts of game margins in the target seasons.

    A model sees the earlier seasons. Of a target game it sees lineups, possessions per side, the
    schedule and biographies, but no points and no split of possessions.

    Parameters
    ----------
    models
        Models by name. A table of ratings, or its path, enters as `OutsideRatings`.
    seasons
        The targets; by default the last three, and never the first.
    baseline
        The model that the others are compared with; by default the first.
    refit
        Refit through a target season on the games played so far: weekly, or every so many days.
    n_jobs
        As in joblib, so `joblib.parallel_config(backend="dask")` sends the fits to a cluster.
    """
    require_stints(stints)
    require_type("models", models, Mapping, "a dict of models by name")
    for name, model in models.items():
        require_type(
            f"models[{name!r}]",
            model,
            (RAPM, OutsideRatings, str, os.PathLike, ArrowFrame),
            "a model such as RidgeRAPM(), or a table of ratings",
        )
    if not models or HOME_ONLY in models:
        raise InputError(f"models needs at least one entry, and none may be named {HOME_ONLY!r}.")
    entrants: dict[str, Entrant] = {
        name: model if isinstance(model, RAPM | OutsideRatings) else OutsideRatings(model)
        for name, model in models.items()
    } | {HOME_ONLY: None}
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
    targets = _targets(stints, seasons)

    jobs = list(itertools.product(entrants, targets.seasons))
    tables = Parallel(n_jobs, return_as="generator")(
        delayed(_season)(entrants[name], stints, season, every, ci_prob, random_seed)
        for name, season in jobs
    )
    done = list(progress(tables, "Backtesting", progressbar, total=len(jobs), unit=" seasons"))
    forecasts = pd.concat(done, keys=[name for name, _ in jobs], names=["model"])
    return score(forecasts, targets.games, baseline, ci_prob, resamples, random_seed)


def _targets(stints: Stints, seasons: Sequence[str | int] | str | int | None) -> Stints:
    if len(stints.seasons) < 2:
        raise InputError(
            f"A backtest needs a season column and two seasons; got {len(stints.seasons)}."
        )
    targets = stints.select(season=stints.seasons[1:][-3:] if seasons is None else seasons)
    if targets.seasons[0] == stints.seasons[0]:
        raise InputError(f"{targets.seasons[0]} cannot be a target: there is no season before it.")
    return targets


def _season(
    model: Entrant, stints: Stints, season: str, every: int | None, ci_prob: float, seed: int | None
) -> pd.DataFrame:
    """One entrant's forecasts of one season. Games are in time order, so the past is a prefix."""
    position = np.arange(len(stints.games))
    games = position[stints.games["season"] == season]
    period = np.zeros(len(games), int)
    if every:
        dates = stints.games["date"].iloc[games]
        period = ((dates - dates.iloc[0]).dt.days // every).to_numpy()

    tables = []
    for number in np.unique(period):
        ahead = games[period == number]
        train, test = (
            stints.take_games(position < ahead[0]),
            stints.take_games(np.isin(position, ahead)),
        )
        if isinstance(model, RAPM):
            options = (
                {"engine": "pymc"} if model.why_not_exact else {"draws": 1000 * model.needs_draws}
            )
            idata = model.fit(train, random_seed=seed, progressbar=False, **options)
            forecast = predictive(Result(idata), test.blind(), "game")
            model = model.for_refits(idata, season) if every and not number else model
        elif model:
            forecast = model.forecast(train, test.blind())
        else:
            forecast = home_forecast(train, test.blind(), observed(train, "game"))
        tables.append(_table(forecast, test, ci_prob))
    return pd.concat(tables)


def _table(forecast: StudentT, test: Stints, ci_prob: float) -> pd.DataFrame:
    margin = observed(test, "game")
    return test.games[["season"]].assign(
        margin=margin,
        possessions=test.game_weight,
        **forecast.interval(ci_prob),
        p_home_win=1 - forecast.cdf(0),
        log_score=forecast.log_density(margin),
    )
