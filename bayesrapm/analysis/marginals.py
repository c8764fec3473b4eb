"""One-dimensional distributions, and the columns that summarise them."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import betaln, stdtr, stdtrit

from bayesrapm.errors import InputError
from bayesrapm.exact.gaussian import Gaussian

type Summary = dict[str, np.ndarray]


def tails(ci_prob: float) -> tuple[float, float]:
    if not 0 < ci_prob < 1:
        raise InputError(f"ci_prob must lie between 0 and 1; got {ci_prob}.")
    return (1 - ci_prob) / 2, (1 + ci_prob) / 2


class StudentT(NamedTuple):
    """Student-t distributions, given by their means, variances and degrees of freedom."""

    mean: np.ndarray
    variance: np.ndarray
    df: np.ndarray | float

    @property
    def scale(self) -> np.ndarray:
        return np.sqrt(self.variance * (self.df - 2) / self.df)

    def cdf(self, value: np.ndarray | float) -> np.ndarray:
        return stdtr(self.df, (value - self.mean) / self.scale)

    def log_density(self, value: np.ndarray) -> np.ndarray:
        return student_t_log_density((value - self.mean) / self.scale, self.df) - np.log(self.scale)

    def interval(self, ci_prob: float) -> Summary:
        reach = stdtrit(self.df, tails(ci_prob)[1]) * self.scale
        return {
            "mean": self.mean,
            "sd": np.sqrt(self.variance),
            "lower": self.mean - reach,
            "upper": self.mean + reach,
        }

    def summary(self, ci_prob: float) -> Summary:
        return self.interval(ci_prob) | {"p_positive": stdtr(self.df, self.mean / self.scale)}


def marginals(belief: Gaussian, rows: sparse.csr_array) -> StudentT:
    """The distribution of each row times the coefficients."""
    return StudentT(rows @ belief.mean, belief.variances(rows), belief.df)


def student_t_log_density(standard: np.ndarray, df: np.ndarray | float) -> np.ndarray:
    return -np.log(df) / 2 - betaln(df / 2, 0.5) - (df + 1) / 2 * np.log1p(standard**2 / df)


def summarise_draws(draws: np.ndarray, ci_prob: float) -> Summary:
    """The same columns as `StudentT.summary`, from a row per draw."""
    # Sorting contiguous rows first is several times faster than selecting along columns.
    ordered = np.array(draws.T, float, order="C")
    ordered.sort()
    lower, upper = np.quantile(ordered, tails(ci_prob), axis=1, overwrite_input=True)
    return {
        "mean": ordered.mean(1),
        "sd": ordered.std(1, ddof=1),
        "lower": lower,
        "upper": upper,
        "p_positive": (ordered > 0).mean(1),
    }
