"""From a preset's settings and some stints to a `Model`: the part that the presets share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import cast

import pandas as pd

from bayesrapm.data.stints import Stints
from bayesrapm.errors import InputError
from bayesrapm.estimators.base import RAPM
from bayesrapm.estimators.settings import given_priors
from bayesrapm.io.game_logs import GameLogs
from bayesrapm.model.forward import ForwardModel
from bayesrapm.model.model import Model
from bayesrapm.model.priors import PriorLike, Scale, normal_prior
from bayesrapm.model.recent_play import FORM_COVARIATES, RecentPlay
from bayesrapm.model.seasons import PlayerContext, each_season, last_season, roster, with_debuts
from bayesrapm.model.terms.base import REFIT, Term
from bayesrapm.model.terms.context import (
    HOME,
    Covariate,
    Covariates,
    FixedPriorTerm,
    Home,
    ScoringLevels,
    usual_context,
    usual_prior,
)
from bayesrapm.model.terms.players import Form, PlayerEffects, Ratings, Variance
from bayesrapm.model.traits import (
    Trait,
    available_traits,
    learn_traits,
    rate_names,
    with_earlier_rates,
    with_own_rates,
)


def _player_context(
    preset: RAPM, stints: Stints, seasons: Sequence[Stints], over_time: bool, has_form: bool
) -> PlayerContext:
    """What the terms will know of players, with a roster for each season, as of the first."""
    totals, rosters = preset._totals, dict[int, pd.DataFrame]()
    for season in seasons:
        own = roster(season)
        if totals is not None:
            own = (with_own_rates if over_time else with_earlier_rates)(own, totals, season)
        rosters[last_season(season)[1]] = with_debuts(own, rosters) if over_time else own
    context = PlayerContext(stints.players, rosters, min(rosters))
    logs = preset.box_scores if isinstance(preset.box_scores, GameLogs) else None
    if not (logs or has_form):
        return context
    play = RecentPlay.of(stints, logs)
    return replace(context, load_play=lambda: play)


def specify_model(
    preset: RAPM,
    stints: Stints,
    entry: Callable[[str], Variance],
    drift: Callable[[str], Variance] | None = None,
    joint: bool = True,
    usual_covariates: Sequence[str] = (),
    usual_form: Sequence[str] = (),
) -> tuple[Model, list[Stints], PlayerContext]:
    """The model, the stints of each of its steps, and what its terms know of the players.

    `entry` and `drift` give a facet's variances in terms of the preset's scales. Without a drift,
    the seasons are pooled. The `usual_` lists stand in for covariates that the user left unset.
    """
    over_time = drift is not None
    seasons = list(each_season(stints)) if over_time else [stints]
    named = usual_form if preset.player_covariates is None else preset.player_covariates
    form = [name for name in named if name in FORM_COVARIATES]
    context = _player_context(preset, stints, seasons, over_time, bool(form))
    target = preset._target.measure(seasons[0])
    forward = _forward_model(preset, seasons[0], context, over_time, bool(form))
    sequential = bool(context.load_play) and over_time and joint
    model = Model([], target, forward, (), getattr(preset, "half_life", None), joint, sequential)

    facets, factors = model.facets, {}
    given = given_priors(preset.prior_mean, getattr(preset, "prior_variance", None), facets, stints)
    if (normal := normal_prior(preset.priors, "rating")) and normal[1] != 1:
        factors = dict.fromkeys(["entry_factor", "drift_factor"], normal[1] ** 2)
    terms: list[Term] = [
        Ratings(f, forward, entry(f), drift(f) if drift else None, given[f], factors)
        for f in facets
    ]
    standard = list(_context_terms(preset, model, stints, usual_covariates))
    usual = usual_prior(forward.usual_effects(), target, len(facets))
    standard.append(PlayerEffects(forward, joint, usual=usual))
    if context.load_play:
        standard += Form.for_facets(form, context.load_play(), facets, target.unit)
    for term in standard:
        normal = normal_prior(preset.priors, term.name)
        terms.append(term.copy_with(mean=normal[0], variance=normal[1] ** 2) if normal else term)

    scales = preset._scales(target.unit)
    for each in preset.terms:
        for added in each.bind_to_stints(stints, facets, over_time):
            terms.append(added)
            scales += added.scales(seasons[0], context, target.unit, over_time)
    for stage, traits in {"entry": forward.entry_spread, "drift": forward.drift_spread}.items():
        prior = cast(PriorLike, preset._all_priors.get(f"{stage}_ratio"))
        scales += [Scale(f"{stage}_ratio", None, prior, t.name, f"{stage}_trait") for t in traits]
    if unknown := set(preset.scales) - set(keys := [scale.key for scale in scales]):
        raise InputError(f"No scale named {min(unknown)!r}. This model has {', '.join(keys)}.")
    return replace(model, terms=terms, scales=scales).fix_scales(preset.scales), seasons, context


def _forward_model(
    preset: RAPM, first: Stints, context: PlayerContext, over_time: bool, has_form: bool
) -> ForwardModel:
    """What predicts ratings. By default a model over time uses every trait that the data allow."""
    names = preset.player_covariates
    if names is None:
        # Recent minutes say all that last season's playing time does.
        needless = "playing_time" if has_form else ""
        names = [name for name in available_traits(first) if over_time and name != needless]
    traits = learn_traits([name for name in names if name not in FORM_COVARIATES], first, context)
    if preset._totals is not None:
        kind = "totals" if over_time else "roster"
        traits += [Trait(name, kind, name) for name in rate_names(preset._totals)]
    entry = learn_traits(preset.entry_sd_by, first, context)
    drift = learn_traits(getattr(preset, "drift_sd_by", ()), first, context)
    return ForwardModel(context.year, preset._facets, over_time, traits, entry, drift)


def _context_terms(
    preset: RAPM, model: Model, stints: Stints, usual_covariates: Sequence[str]
) -> Iterator[FixedPriorTerm]:
    """Home advantage, covariates and scoring levels. Seasons that are not joint refit them all."""
    target, facets = model.target, len(model.facets)
    lasting = "constant" if model.joint else REFIT
    if stints.at_home.any():
        # A sequential model forecasts from a league's first day. The rest keep ridge's flat prior.
        usual = usual_context([HOME], target, facets) if model.sequential else None
        yield Home(over_time="drift" if model.joint and model.over_time else lasting, usual=usual)
    given = usual_covariates if preset.covariates is None else preset.covariates
    if listed := [Covariate(each) if isinstance(each, str) else each for each in given]:
        # A column of the user's may have a ready-made covariate's name, and not its meaning.
        names = ["" if each.name in stints.extra else each.name for each in listed]
        usual = usual_context(names, target, facets)
        yield Covariates(listed, model.sequential, over_time=lasting, usual=usual)
    if facets > 1:
        yield ScoringLevels()
