"""Games' margins as a function of the coefficients."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

import bayesrapm as br
from bayesrapm.model.index import CoefficientIndex


def test_margins_are_the_same_on_coefficients_in_another_order(season):
    space = br.RidgeRAPM(0.1, covariates=["running_lead"]).state_space(season)
    margins = space.model.margins(season, space.seasons[0].context)
    turned = {term: labels[::-1] for term, labels in reversed(margins.index.labels.items())}
    other = CoefficientIndex({"unused": pd.Index(["a"])} | turned)
    values = np.random.default_rng(1).normal(size=len(other))
    own = values[other.find_all(margins.index)]
    assert_allclose(margins.within(other).matrix(values) @ values, margins.matrix(own) @ own)
    assert not np.allclose(margins.matrix(own) @ own, margins.even @ own)
