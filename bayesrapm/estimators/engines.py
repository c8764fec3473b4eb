"""The two engines, each of which makes a result of a state space. PyMC is imported only if used."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError, progress, require_choice
from bayesrapm.exact.game_noise import filtered_misses, game_noise
from bayesrapm.exact.gaussian import DenseGaussian, Gaussian, SampledGaussian
from bayesrapm.exact.kalman import (
    Filtered,
    draw_seasons,
    log_evidence,
    run_filter,
    season_posteriors,
)
from bayesrapm.exact.penalty import penalty_keys
from bayesrapm.exact.tuning import draw_at_nodes, most_probable, quadrature
from bayesrapm.model.model import Model, column_name
from bayesrapm.model.priors import Hyperprior, by_name, one_or_all
from bayesrapm.model.seasons import PlayerContext, each_season
from bayesrapm.model.state_space import SeasonData, StateSpace
from bayesrapm.model.terms.context import HOME
from bayesrapm.model.terms.saved import SavedTerm
from bayesrapm.model.transition import Values
from bayesrapm.results.draws import flat_draws, posterior_group
from bayesrapm.results.result import NORMAL, OWN, Result, Season
from bayesrapm.sampling.likelihoods import LIKELIHOODS

if TYPE_CHECKING:
    import pymc as pm

    from bayesrapm.sampling.variables import SamplerSpec

ENGINES = ("exact", "pymc")
EVIDENCE = "log_marginal_likelihood"
_SMALL_LEAGUE = 30_000  # stints

type Seasons = Sequence[Season]
# An engine fits a state space of the stints. NAIL also gives it the seasons already fitted.
type Engine = Callable[[StateSpace, Stints, Seasons], Result]


class FitOptions(NamedTuple):
    """The options of one call to `fit`. `size` is the number of draws in all chains together."""

    engine: str
    chains: int
    size: int
    seed: int
    rng: np.random.Generator
    progressbar: bool
    nuts: dict[str, float]


def fit_options(
    engine: str, draws: int, chains: int, random_seed: Any, progressbar: bool, **nuts: float | None
) -> FitOptions:
    require_choice("engine", engine, ENGINES)
    seed = random_seed
    if seed is None or isinstance(seed, np.random.Generator):  # a seed is always recorded
        seed = int(np.random.default_rng(seed).integers(2**31))
    counts = {
        "draws": (draws, 0 if engine == "exact" else 4),
        "chains": (chains, 1),
        "tune": (nuts.get("tune"), 1),
        "cores": (nuts.get("cores"), 1),
        "random_seed": (seed, 0),
    }
    for name, (count, least) in counts.items():
        if count is not None and not (isinstance(count, Integral) and least <= int(count) < 2**63):
            raise InputError(f"{name} must be a whole number, {least} or more; got {count!r}.")
    given = {name: value for name, value in nuts.items() if value is not None}
    if not 0 < given.get("target_accept", 0.5) < 1:
        raise InputError(f"target_accept must lie between 0 and 1; got {given['target_accept']}.")
    rng = np.random.Generator(np.random.SFC64(seed))
    return FitOptions(engine, chains, draws * chains, seed, rng, progressbar, given)


def fit_exact(options: FitOptions, space: StateSpace, stints: Stints, earlier: Seasons) -> Result:
    """Closed forms, and independent draws from them. Learned scales are taken at their mode."""
    if any(scale.name == "penalty" for scale in space.model.learned):
        return _fit_over_penalties(options, space, stints)
    draws = _draw_earlier_seasons(earlier, options)
    scales = likely_scales(space, progressbar=options.progressbar)
    filtered, indexes = run_filter(space, scales), [season.index for season in space.seasons]
    if options.size:
        values, sigma = draw_seasons(filtered, options.size, options.rng)
        draws += [SampledGaussian(*each, sigma) for each in zip(indexes, values, strict=True)]
    seasons = [*earlier, *map(fitted_season, space.seasons, season_posteriors(filtered, indexes))]
    result = _make_result(options, space, stints, scales, seasons, draws, filtered)
    return result.with_attrs({EVIDENCE: log_evidence(filtered)})


def _fit_over_penalties(options: FitOptions, space: StateSpace, stints: Stints) -> Result:
    """A ridge whose penalty has a prior: a mixture of closed forms, known by its draws."""
    if not options.size:
        raise InputError('penalty="learn" has no single closed form, so it needs draws.')
    mode = likely_scales(space, progressbar=options.progressbar)
    labels = {scale.key: scale.label for scale in space.model.learned if scale.name == "penalty"}
    space = space.fix_scales({key: value for key, value in mode.items() if key not in labels})
    with progress(None, "Integrating over the penalty", options.progressbar, unit=" fits") as bar:
        nodes, probability, evidence = quadrature(space, space.model.learned, mode, bar.update)
        values = options.rng.choice(nodes, options.size, p=probability)
        draws = draw_at_nodes(space, list(labels), values, options.rng, bar.update)
    by_chain = values.reshape(options.chains, -1, len(labels))
    penalty = xr.DataArray(by_chain, {"side": list(labels.values())}, ("chain", "draw", "side"))
    if not space.model.has_offense_defense:
        penalty = penalty.isel(side=0, drop=True)
    variables = xr.Dataset({"penalty": penalty})
    scales, seasons = _typical_scales(space, variables), [fitted_season(space.seasons[0], None)]
    result = _make_result(options, space, stints, scales, seasons, [draws], [])
    return _with_variables(result, variables).with_attrs({EVIDENCE: evidence})


def build_model(space: StateSpace, spec: "SamplerSpec") -> "pm.Model":
    from bayesrapm.sampling.builder import pymc_model

    return pymc_model(space, lambda: likely_scales(space, roughly=True), spec)


def fit_by_nuts(
    options: FitOptions, spec: "SamplerSpec", space: StateSpace, stints: Stints, earlier: Seasons
) -> Result:
    from bayesrapm.sampling.graphs import data_as_inputs
    from bayesrapm.sampling.nuts import sample

    run = {"chains": options.chains, "progress_bar": options.progressbar}
    nuts = run | _target_accept(space, spec, len(stints)) | options.nuts
    with data_as_inputs():
        model = build_model(space, spec)
    draws = options.size // options.chains
    trace = sample(model, space.model.derived_variables, draws, options.seed, **nuts)
    result = fit_from_trace(options, spec, trace.posterior, space, stints, earlier)
    return result.with_groups(trace.groups)


def _target_accept(space: StateSpace, spec: "SamplerSpec", stints: int) -> dict[str, float]:
    """Loose scales have tails, and priors of other shapes have corners, that need shorter steps."""
    loose = len(space.steps) > 1 or any(scale.name != "penalty" for scale in space.model.learned)
    if loose and stints < _SMALL_LEAGUE:
        return {"target_accept": 0.98}
    if not spec.has_gaussian_ratings:
        return {"target_accept": 0.95}
    return {"target_accept": 0.9} if loose else {}


def fit_from_trace(
    options: FitOptions,
    spec: "SamplerSpec",
    posterior: xr.Dataset,
    space: StateSpace,
    stints: Stints,
    earlier: Seasons,
) -> Result:
    """Make a result from draws of the state space's PyMC model."""
    from bayesrapm.sampling.custom import with_own_prior
    from bayesrapm.sampling.nuts import own_variables

    model, scales = space.model, _typical_scales(space, posterior)
    values = flat_draws(posterior, "coefficients", {})
    sigma = np.full(len(values), space.noise)
    if "sigma" in posterior:
        sigma = flat_draws(posterior, "sigma", {})
    draws = _draw_earlier_seasons(earlier, options)
    for season in space.seasons:
        own, values = np.split(values, [len(season.index)], axis=1)
        draws.append(SampledGaussian(season.index, own, sigma))

    name = spec.likelihood.name if spec.likelihood else NORMAL
    is_own = spec.likelihood not in (None, *LIKELIHOODS.values())
    seasons = [*earlier, *(fitted_season(s, None, OWN if is_own else name) for s in space.seasons)]
    can_filter = spec.is_conjugate and model.over_time and model.joint
    filtered = run_filter(space, scales) if can_filter else []
    result = _make_result(options, space, stints, scales, seasons, draws, filtered)
    if not spec.has_gaussian_ratings:
        players = with_own_prior(space, scales, spec, posterior)
        result = replace(result, model=result.model.replace_terms(players))
    result = replace(result, own_likelihood=spec.likelihood if is_own else None)
    return _with_variables(result, own_variables(posterior, model.derived_variables))


def likely_scales(space: StateSpace, roughly: bool = False, progressbar: bool = False) -> Values:
    """The scales at their mode. A prior that the exact engine refuses can be matched `roughly`."""
    if space.mode is not None:
        return space.mode
    priors = {scale.key: Hyperprior.of(scale, roughly) for scale in space.model.learned}
    with progress(None, "Learning the scales", progressbar, unit=" passes") as bar:
        return most_probable(space, priors, bar.update)


def _typical_scales(space: StateSpace, posterior: xr.Dataset) -> dict[str, float]:
    """Every scale, with learned ones at their means. A penalty is averaged as a variance, 1/λ."""
    values = space.model.values
    for scale in space.model.learned:
        draws = posterior[scale.name].sel({scale.dim: scale.label} if scale.label else {}).values
        mean = 1 / np.mean(1 / draws) if scale.name == "penalty" else draws.mean()
        values[scale.key] = float(mean)
    return values


def _draw_earlier_seasons(seasons: Seasons, options: FitOptions) -> list[SampledGaussian]:
    """Draw NAIL's earlier seasons, which are independent given their priors."""
    forms = [season.closed_form for season in seasons if season.closed_form]
    return [form.draw(options.size, options.rng) for form in forms] if options.size else []


def fitted_season(data: SeasonData, form: DenseGaussian | None, likelihood: str = NORMAL) -> Season:
    return Season(data.label, data.year, data.index, data.mean_weight, form, likelihood)


def _make_result(
    options: FitOptions,
    space: StateSpace,
    stints: Stints,
    scales: Values,
    seasons: Seasons,
    draws: Sequence[SampledGaussian],
    filtered: Filtered,
) -> Result:
    """`draws` has an entry for each season and `filtered` for each step, unless they are empty."""
    model, context = space.model, space.seasons[-1].context
    beliefs: list[Gaussian] = [season.closed_form or draws[n] for n, season in enumerate(seasons)]
    rosters = {}
    for season, belief in zip(seasons, beliefs, strict=True):
        then = None
        if filtered and model.over_time and model.joint:
            then = filtered[space.step_number(season.year)].posterior
        rosters[season.year] = _rate_roster(model, context.at(season.year), belief, then)

    groups = {}
    if draws:
        by_season = {(s.label, s.year): each for s, each in zip(seasons, draws, strict=True)}
        groups["posterior"] = posterior_group(model, context, by_season, options.chains)
    found = {name: each for name, each in by_name(scales).items() if not name.startswith(HOME)}
    result = Result(
        _with_saved_terms(model, stints, seasons, context),
        scales,
        beliefs[-1].noise_variance / space.noise**2,
        seasons,
        stints.players,
        rosters,
        lambda: stints,
        context.load_play,
        groups,
        {"engine": options.engine, "random_seed": options.seed} | found,
    )
    if not (filtered and model.sequential):
        return result
    state = filtered[-1].posterior
    noise = game_noise(filtered_misses(space, filtered), model, state, seasons[-1].mean_weight)
    return replace(result, game_noise=noise, state=state if seasons[-1].closed_form else None)


def _rate_roster(
    model: Model, context: PlayerContext, belief: Gaussian, filtered: Gaussian | None
) -> pd.DataFrame:
    """The season's roster with its ratings. `filtered` is the belief before any later season."""
    ratings, columns = model.rating_rows(belief.index, context), {}
    if filtered:
        rows = ratings["rating"].copy()
        rows.resize(rows.shape[0], len(filtered.mean))  # absent players come last in a state
        columns["filtered_mean"] = rows @ filtered.mean
        columns["filtered_sd"] = np.sqrt(filtered.variances(rows))
    for facet, rows in ratings.items():
        columns[column_name(facet, "mean")] = rows @ belief.mean
        columns[column_name(facet, "variance")] = belief.variances(rows)
    return context.rosters[context.year].assign(**columns)


def _with_saved_terms(
    model: Model, stints: Stints, seasons: Seasons, context: PlayerContext
) -> Model:
    """The model in which the author's terms keep their columns for every season's stints."""
    if not (own := [term for term in model.terms if term.needs_code]):
        return model
    parts = each_season(stints) if model.over_time else [stints]
    training = [(part, context.at(s.year)) for s, part in zip(seasons, parts, strict=True)]
    return model.replace_terms(SavedTerm.of(term, training) for term in own)


def _with_variables(result: Result, variables: xr.Dataset) -> Result:
    """The result with further draws beside those of its coefficients."""
    posterior = result.groups["posterior"]
    further = variables.drop_vars(list(posterior.data_vars), errors="ignore")
    return result.with_groups({"posterior": posterior.assign(further)})


def with_penalty(result: Result, space: StateSpace) -> Result:
    """The result with λ, its value on raw possession weights, and the prior sd that it implies."""
    season = space.seasons[-1]
    penalty = np.array([result.scales[key] for key in penalty_keys(space)])
    factors = [players.otherwise.get("entry_factor", 1) for players in result.model.players]
    noise_variance = result.variance_factor * space.noise**2
    sd = np.sqrt(noise_variance / (penalty * season.statistics.exposure) * factors)
    found = {"penalty": penalty, "raw_penalty": penalty * season.possessions, "prior_sd": sd}
    return result.with_attrs({name: one_or_all(values) for name, values in found.items()})
