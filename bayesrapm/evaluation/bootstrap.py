"""The game bootstrap: how much the point estimates would move in another season of the same."""

import numpy as np
import pandas as pd

from bayesrapm.analysis.marginals import summarise_draws
from bayesrapm.analysis.ratings import MIN_POSSESSIONS, TOP, draw_ratings, rank_table, season_table
from bayesrapm.data.stints import Stints, require_games, require_stints
from bayesrapm.errors import InputError, progress, require_type
from bayesrapm.estimators.base import RAPM
from bayesrapm.exact.linalg import one_thread_pool
from bayesrapm.exact.refits import resampled_means
from bayesrapm.limits import require_values
from bayesrapm.results.format_2 import read_result


def bootstrap(
    model: RAPM,
    stints: Stints,
    *,
    resamples: int = 200,
    min_possessions: float = MIN_POSSESSIONS,
    ci_prob: float = 0.9,
    random_seed: int | None = None,
    progressbar: bool = True,
) -> pd.DataFrame:
    """Refit on games resampled with replacement, keeping the full fit's penalty and prior.

    Games are resampled within season. A model over time resamples its latest season.

    Parameters
    ----------
    model
        A model that the exact engine can fit, with a fixed or selected penalty.
    stints
        The stints to fit and resample. They must have game ids.
    resamples
        How many times to resample the games and refit.
    min_possessions
        The least that a player must have played in order to be ranked.
    ci_prob
        The probability inside each interval.
    random_seed
        The same seed gives the same resamples.
    progressbar
        Whether to show progress on stderr when the work is long.

    Returns
    -------
    DataFrame
        By player_id, best first: the columns of `ratings` and `ranks`, then the same from the
        resamples under the prefix `bootstrap_`. Players under `min_possessions` have no ranks.

    Examples
    --------
    >>> stints = br.simulate(teams=6, games=20, random_seed=1).stints
    >>> table = br.bootstrap(br.RidgeRAPM(0.1), stints, resamples=50, random_seed=1)

    The resamples show how far the estimate moves, which is less than the doubt about the rating.

    >>> bool((table["bootstrap_sd"] < table["sd"]).all())
    True
    """
    require_type("model", model, RAPM, "a model such as RidgeRAPM()")
    require_stints(stints)
    require_games(stints, "The bootstrap")
    if not isinstance(resamples, int | np.integer) or resamples < 2:
        raise InputError(f"resamples must be at least 2, and a whole number; got {resamples!r}.")
    if model.why_not_exact or model.needs_draws:
        raise InputError("bootstrap needs a conjugate model with a fixed or selected penalty.")
    idata = model.fit(stints, draws=0, random_seed=random_seed, progressbar=progressbar)
    result = read_result(idata)
    number = result.number(None)
    season, exact = result.season_data(number), result.seasons[number].closed_form
    fitted, rows = season.stints, season.rows()
    assert exact
    entries = len(season.index) + len(fitted.games)
    require_values(entries, resamples, "ratings and games. Ask for fewer resamples", bytes_each=16)
    counts = game_counts(fitted.games, resamples, np.random.default_rng(random_seed))
    with one_thread_pool():
        estimates = resampled_means(rows, fitted.game[rows.stint], exact, counts)
        draws = np.array(list(progress(estimates, "Resampling", progressbar, total=resamples)))
    rating = result.model.rating_draws(draws, season.index, season.context)["rating"]
    roster = season.context.latest_roster

    ranks = rank_table(draw_ratings(result, number), roster, min_possessions, TOP, ci_prob)
    posterior = season_table(result, number, ci_prob).join(ranks)
    ranks = rank_table(rating, roster, min_possessions, TOP, ci_prob)
    resampled = pd.DataFrame(summarise_draws(rating, ci_prob), roster.index).join(ranks)
    return posterior.join(resampled.add_prefix("bootstrap_")).sort_values("mean", ascending=False)


def game_counts(games: pd.DataFrame, resamples: int, rng: np.random.Generator) -> np.ndarray:
    """How often each game is taken in each resample. Every season keeps its number of games."""
    season = pd.factorize(games["season"])[0] if "season" in games else np.zeros(len(games), int)
    counts = [rng.multinomial(n, np.full(n, 1 / n), resamples) for n in np.bincount(season)]
    return np.hstack(counts)
