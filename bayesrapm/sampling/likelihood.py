"""The likelihood of the stints, from their statistics or stint by stint. The two agree."""

from collections.abc import Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesrapm.design.rows import Design
from bayesrapm.design.statistics import Statistics
from bayesrapm.sampling.quadratic import quadratic_form
from bayesrapm.sampling.variables import Parts, Tensor, data


def observe_squares(statistics: Sequence[Statistics], explained: Tensor, sigma: Tensor) -> None:
    """The Gaussian log likelihood, where Σ w̃ (y − Zθ)² = y'Wy − `explained`."""
    count, squares, log_weight = (
        sum(getattr(each, name) for each in statistics)
        for name in ("count", "squares", "log_weight")
    )
    constant = data((log_weight - count * np.log(2 * np.pi)) / 2)
    residual = data(squares) - explained
    pm.Potential("stints", constant - data(count) * pt.log(sigma) - residual / (2 * sigma**2))


def observe_statistics(
    statistics: Sequence[Statistics], coefficients: Tensor, sigma: Tensor
) -> None:
    """Seasons whose coefficients lie end to end. The cost does not depend on how many stints."""
    moment = data(np.concatenate([each.moment for each in statistics]))
    quadratic = quadratic_form([each.gram for each in statistics], coefficients)
    observe_squares(statistics, 2 * (moment * coefficients).sum() - quadratic, sigma)


def observe_rows(
    designs: Sequence[Design], coefficients: Tensor, sigma: Tensor, parts: Parts
) -> None:
    """The same, a row at a time, which is what any likelihood but the Gaussian needs."""
    starts = np.cumsum([0, *(design.width for design in designs)])
    columns = np.hstack([d.columns + start for d, start in zip(designs, starts, strict=False)])
    values, target, weight, decay = (
        np.hstack([getattr(design, name) for design in designs])
        for name in ("values", "target", "weight", "decay")
    )
    parameters = {
        "mu": (data(values) * coefficients[data(columns)]).sum(0),
        "sigma": sigma * data(weight**-0.5),
    }
    family = pm.Normal
    if parts.likelihood == "student_t":
        family, parameters = pm.StudentT, parameters | {"nu": parts.variable("nu")}
    if (decay == 1).all():
        family("stints", observed=data(target), **parameters)
    else:
        pm.Potential(
            "stints", (data(decay) * pm.logp(family.dist(**parameters), data(target))).sum()
        )
