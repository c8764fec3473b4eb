"""Choosing the ridge penalty: by chronological validation, or by the marginal likelihood.

Validation tries many penalties for about the cost of one. With the other coefficients eliminated
and the players rescaled, each is a system (S + λI) u = b, and one basis in which S is tridiagonal
serves every λ.
"""

import math
from collections.abc import Callable

import numpy as np
import xarray as xr
from scipy import sparse
from scipy.linalg import blas, lapack, solveh_banded

from bayesrapm.exact import linalg
from bayesrapm.exact.tuning import most_probable
from bayesrapm.model.observation import Statistics, as_dense
from bayesrapm.model.priors import Hyperprior
from bayesrapm.model.state_space import StateSpace
from bayesrapm.model.transition import Values

GRID = np.array([1e-5, 3e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3, 1, 3, 10])
# The penalty on raw possession weights that leagues choose, a prior sd of 2.6 points; the range of
# those that need no further evidence; and the scale and degrees of freedom of a prior on its log.
USUAL_RAW_PENALTY, USUAL_RANGE = 4000.0, (2200.0, 7000.0)
USUAL_SPREAD, USUAL_DF = 0.3, 4
# With this many games, validation is trusted wherever it lands.
ENOUGH_GAMES = 1000
# With fewer players than this, reducing the whole matrix is faster than Lanczos steps.
_FEW_PLAYERS = 800
# Lanczos stops at this relative residual for the smallest shift. It is far smaller for the others.
_TOLERANCE = 1e-6
# LAPACK's working space, for each row.
_WORK = 32
_RANGE = float(np.log(GRID[0])), float(np.log(GRID[-1]))

# Every scale, and any groups in which a result shows how the penalty was chosen.
type Chosen = tuple[dict[str, float], dict[str, xr.Dataset]]


def choose_by_default(space: StateSpace) -> Chosen:
    """Validation for one season of net ratings, and the evidence for anything else.

    With more seasons or two facets, validation picks between near ties that are a factor of three
    apart. Its path is kept all the same, to be plotted.
    """
    (season,) = space.seasons
    if len(season.stints.seasons) <= 1 and len(space.model.facets) == 1:
        return choose_by_validation(space)
    chosen = choose_by_evidence(space, usual=True)
    if not season.folds:
        return chosen, {}
    error = validation_error(space, _as_ratios(space, chosen))
    return chosen, _validation_group(error, decisive=False)


def choose_by_evidence(space: StateSpace, usual: bool) -> dict[str, float]:
    """Every learned scale at its mode. The penalty's prior is flat in its log, or the `usual` one.

    The usual prior has heavy tails, so that enough games can overrule it.
    """
    centre = np.log(USUAL_RAW_PENALTY / space.seasons[0].possessions)
    prior = Hyperprior(np.clip(centre, *_RANGE), _RANGE, lambda x: (0, 0))
    if usual:

        def loss(x: float) -> tuple[float, float]:
            spread = USUAL_DF * USUAL_SPREAD**2 + (x - centre) ** 2
            return (USUAL_DF + 1) / 2 * np.log(spread), (USUAL_DF + 1) * (x - centre) / spread

        prior = Hyperprior(centre, (centre - 7, centre + 7), loss)
    return most_probable(space, dict.fromkeys(penalty_keys(space), prior))


def choose_by_validation(space: StateSpace) -> Chosen:
    """The penalty with the lowest error in chronological validation, and the whole path.

    The grid is too coarse to tell offense from defense, so the marginal likelihood sets their
    ratio, and validation their geometric mean.

    On a few weeks of games the winner is mostly noise, and taken at its word it can call every
    player average, with confidence. Unless it is a usual one, the marginal likelihood then decides
    under the usual prior.
    """
    (season,), keys = space.seasons, penalty_keys(space)
    # Validation moves the penalties together, so it cannot keep one of them fixed.
    if not season.folds or set(keys) & set(space.model.values):
        return choose_by_evidence(space, usual=True), {}
    scales = space.model.values | dict.fromkeys(keys, 1.0)
    if len(space.model.learned) > 1:
        scales = _as_ratios(space, choose_by_evidence(space, usual=False))
    error = validation_error(space, scales)
    best = GRID[error.argmin()]
    usual = USUAL_RANGE[0] <= best * season.possessions <= USUAL_RANGE[1]
    decisive = GRID[0] < best < GRID[-1] and (usual or len(season.stints.games) >= ENOUGH_GAMES)
    if decisive:
        chosen = scales | {key: float(best * scales[key]) for key in keys}
    else:
        chosen = choose_by_evidence(space, usual=True)
    return chosen, _validation_group(error, decisive)


def _as_ratios(space: StateSpace, scales: dict[str, float]) -> dict[str, float]:
    """The scales, with the penalties divided by their geometric mean."""
    keys = penalty_keys(space)
    mean = np.exp(np.mean(np.log([scales[key] for key in keys])))
    return scales | {key: scales[key] / mean for key in keys}


def penalty_keys(space: StateSpace) -> list[str]:
    return [scale.key for scale in space.model.scales if scale.name == "penalty"]


def _validation_group(error: np.ndarray, decisive: bool) -> dict[str, xr.Dataset]:
    path = xr.Dataset({"mse": ("penalty", error)}, {"penalty": GRID}, {"decisive": int(decisive)})
    return {"validation": path}


def validation_error(space: StateSpace, scales: Values) -> np.ndarray:
    """Pooled weighted MSE with the penalties of `scales` multiplied by each of `GRID`.

    Each fold is fitted, and predicts what the next adds to it.
    """
    (step,), (season,), facets = space.steps, space.seasons, space.model.facets
    precision = space.noise**2 / step.transition.variance(scales)
    players = len(step.index.of(*facets))
    folds = [step.innovation_statistics(fold) for fold in season.folds]

    def fold_squares(training: Statistics, longer: Statistics) -> np.ndarray:
        share = training.exposure / season.statistics.exposure
        means = _solve_penalties(training, share * precision[:players], precision[players:])
        return longer.residual_squares(means) - training.residual_squares(means)

    if sparse.issparse(folds[0].products):  # those products use one core each
        with linalg.workers(len(folds)) as pool:
            parts = list(pool.map(fold_squares, folds[-2::-1], folds[::-1]))
    else:
        parts = list(map(fold_squares, folds, folds[1:]))
    return np.sum(parts, axis=0) / (len(facets) * (folds[-1].exposure - folds[0].exposure))


def _solve_penalties(statistics: Statistics, penalised: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """The posterior mean, as rows, with the leading precisions multiplied by each λ of `GRID`."""
    players, moment = len(penalised), statistics.moment
    below = as_dense(statistics.products[players:])
    # A pseudo-inverse, because an early fold has not seen a later season's scoring level.
    others = np.linalg.pinv(below[:, players:] + np.diag(rest), hermitian=True)
    cross, padded, sd = below[:, :players], np.zeros(len(moment)), penalised**-0.5
    eliminated = sd * (others @ cross)

    def schur(vector: np.ndarray) -> np.ndarray:
        padded[:players] = sd * vector
        image = statistics.times(padded)
        return sd * image[:players] - image[players:] @ eliminated

    right = sd * moment[:players] - moment[players:] @ eliminated
    if players < _FEW_PLAYERS:
        whole = as_dense(statistics.products[:players, :players]) * np.outer(sd, sd)
        whole = blas.dgemm(-1, (cross * sd).T, eliminated, 1, whole.T, overwrite_c=True).T
        ratings = sd * _solve_by_householder(whole, right, GRID)
    else:
        ratings = sd * _solve_by_lanczos(schur, right, GRID)
    return np.hstack([ratings, (moment[players:] - ratings @ cross.T) @ others])


def _solve_by_householder(matrix: np.ndarray, right: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """(S + shift I)⁻¹ b as a row for each shift. The matrix S is overwritten."""
    reduced, diagonal, beside, tau, _ = lapack.dsytrd(
        matrix.T, lower=True, overwrite_a=True, lwork=_WORK * len(right)
    )
    reflectors = np.asfortranarray(reduced[1:, :-1])

    def rotate(columns: np.ndarray, way: str) -> np.ndarray:
        rest = lapack.dormqr("L", way, reflectors, tau, columns[1:], columns.shape[1])[0]
        return np.vstack([columns[:1], rest])

    bands = np.array([np.append(0, beside), diagonal])
    return rotate(_solve_tridiagonal(bands, rotate(right[:, None], "T"), shifts), "N").T


def _solve_by_lanczos(
    matrix: Callable[[np.ndarray], np.ndarray], right: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """(S + shift I)⁻¹ b for each shift, in a basis b, Sb, S²b... grown until all converge."""
    length, least = math.sqrt(right @ right), float(shifts.min())
    if not length:
        return np.zeros((len(shifts), len(right)))
    basis, diagonal, beside = [np.zeros(len(right)), right / length], [], [0.0]
    pivot, residual = 1.0, 1.0
    while True:
        image = matrix(basis[-1]) - beside[-1] * basis[-2]
        diagonal.append(float(image @ basis[-1]))
        image -= diagonal[-1] * basis[-1]
        pivot = diagonal[-1] + least - beside[-1] ** 2 / pivot
        beside.append(math.sqrt(image @ image))
        residual *= beside[-1] / pivot
        if residual < _TOLERANCE:
            break
        basis.append(image / beside[-1])
    bands, first = np.array([beside[:-1], diagonal]), length * np.eye(len(diagonal), 1)
    return _solve_tridiagonal(bands, first, shifts).T @ np.array(basis[1:])


def _solve_tridiagonal(bands: np.ndarray, right: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """(T + shift I)⁻¹ right as a column for each shift, where `bands` hold the tridiagonal T."""
    return np.hstack([solveh_banded(bands + np.array([[0], [shift]]), right) for shift in shifts])
