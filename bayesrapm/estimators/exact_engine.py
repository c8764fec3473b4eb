"""The exact engine: closed forms, and independent draws from them."""

from dataclasses import replace

import xarray as xr

from bayesrapm.errors import InputError, progress
from bayesrapm.estimators.options import FitOptions
from bayesrapm.estimators.plan import Plan, assembled, drawn, typical_scales
from bayesrapm.exact.kalman import draw_seasons, run_filter, season_posteriors
from bayesrapm.exact.quadrature import draw_given, quadrature
from bayesrapm.results.fit import Fit

EVIDENCE = "log_marginal_likelihood"


def solved(plan: Plan, options: FitOptions) -> Fit:
    earlier = drawn(plan.earlier, options)
    if any(scale.name == plan.integrated for scale in plan.space.model.learned):
        return _integrated(plan, options)
    scales = plan.likely_scales(progressbar=options.progressbar)
    filtered = plan.filtered or run_filter(plan.space, scales)
    sigma = filtered.latest.draw_sigma(options.size, options.rng)
    known = zip(
        season_posteriors(filtered), draw_seasons(filtered, sigma, options.rng), strict=True
    )
    fit = assembled(plan, scales, earlier, list(known), sigma, filtered)
    return plan.finish(replace(fit, findings={**fit.findings, EVIDENCE: filtered.log_evidence}))


def _integrated(plan: Plan, options: FitOptions) -> Fit:
    if not options.size:
        raise InputError(f'{plan.integrated}="learn" has no single closed form, so it needs draws.')
    space, name = plan.space, plan.integrated
    scales = [scale for scale in space.model.learned if scale.name == name]
    mode = plan.likely_scales(progressbar=options.progressbar)
    space = space.fixing({s.key: mode[s.key] for s in space.model.learned if s.name != name})
    with progress(None, f"Integrating over the {name}", options.progressbar, unit=" fits") as bar:
        nodes, probability, evidence = quadrature(space, scales, mode, bar.update)
        values = options.rng.choice(nodes, options.size, p=probability)
        draws, sigma = draw_given(space, scales, values, options.rng, bar.update)
    labels = [scale.label for scale in scales]
    variable = xr.DataArray(
        values.reshape(options.chains, options.draws, -1),
        {"side": labels},
        ("chain", "draw", "side"),
    )
    variables = xr.Dataset({name: variable if labels[0] else variable.isel(side=0, drop=True)})
    fit = assembled(plan, typical_scales(space, variables), [], [(None, draws)], sigma, None)
    return plan.finish(
        replace(fit, variables=variables, findings={**fit.findings, EVIDENCE: evidence})
    )
