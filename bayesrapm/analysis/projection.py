"""What a fit believes of any coefficients in any year: seen, returning or new."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from bayesrapm.analysis.marginals import StudentT, marginals
from bayesrapm.exact.gaussian import LinearGaussian
from bayesrapm.model.index import NO_TERMS, CoefficientIndex, Labels
from bayesrapm.model.seasons import PlayerContext
from bayesrapm.model.terms.base import REFIT, Term
from bayesrapm.model.terms.players import EFFECTS
from bayesrapm.model.transition import Transition
from bayesrapm.results.result import Result


def project(result: Result, wanted: CoefficientIndex, context: PlayerContext) -> LinearGaussian:
    """The wanted coefficients in the year of `context`, each carried from its last season."""
    model = result.model
    effects = _carry_term(result, model[EFFECTS], model.forward.labels, context, None)
    parts = [
        _carry_term(result, model[n], each, context, effects) for n, each in wanted.labels.items()
    ]
    return LinearGaussian(
        wanted,
        effects.base,
        sparse.vstack([part.loadings for part in parts], format="csr"),
        np.concatenate([part.offset for part in parts]),
        np.concatenate([part.noise for part in parts]),
    )


def project_ratings(
    result: Result, ids: pd.Index, context: PlayerContext, others: Labels = NO_TERMS
) -> tuple[LinearGaussian, dict[str, sparse.csr_array]]:
    """All that these players' ratings are made of, and for each facet the rows that add that up.

    The belief also has the coefficients of any `others`.
    """
    model = result.model
    shared = {term: each.columns for term, _, each in model.rating_loadings(ids, context)}
    index = CoefficientIndex(dict.fromkeys(model.facets, ids), shared, others)
    return project(result, index, context), model.rating_rows(index, context)


def projected_marginals(
    result: Result, ids: pd.Index, context: PlayerContext
) -> dict[str, StudentT]:
    """Each of these players' ratings, for each facet and for their sum."""
    belief, facets = project_ratings(result, ids, context)
    df = result.posterior().df
    return {facet: marginals(belief, rows)._replace(df=df) for facet, rows in facets.items()}


def _carry_term(
    result: Result,
    term: Term,
    labels: pd.Index,
    context: PlayerContext,
    effects: LinearGaussian | None,
) -> LinearGaussian:
    """One term's coefficients, moved by its transitions from their last seasons."""
    number, joint = result.nearest_season(context.year), result.model.joint
    seasons = {season.year: season.index for season in result.seasons[:number]}
    seasons[result.years[number]] = result.whole_state(number).index
    last = term.last_years(labels, seasons, context.year)
    legs = term.transitions_since(labels, last, context)
    transition = Transition.chain(len(labels), legs, result.scales, joint)
    transition = replace(transition, base=result.variance_factor * transition.base)
    start, variance = _last_values(result, number, term, labels, last, last < context.year)
    return start.advance(transition, result.scales, effects, undecayed=0 if joint else variance)


def _last_values(
    result: Result, number: int, term: Term, labels: pd.Index, last: np.ndarray, moving: np.ndarray
) -> tuple[LinearGaussian, np.ndarray]:
    """Each coefficient in its `last` season, and its variance there; zeros for one that is new.

    Coefficients of season `number` keep their whole covariance. One last seen earlier keeps only
    its covariance with γ. A coefficient that is `moving` on to a later year gets its revision.
    """
    now, this_year = result.whole_state(number), result.years[number]
    effects = now.index.of(EFFECTS)
    offset, noise, variance = np.zeros((3, len(labels)))
    links = np.zeros((len(labels), len(effects)))
    for year in np.unique(last[~np.isnan(last)]):
        past, theirs = result.years.index(year), np.flatnonzero(last == year)
        then = result.whole_state(past)
        places = then.index.find(term.name, labels[theirs])
        variance[theirs] = then.diagonal(places)
        if (revision := result.seasons[past].revision) is not None:
            offset[theirs] = revision[places] * moving[theirs]
        if year < this_year:
            gamma = then.index.select(then.index.of(EFFECTS))
            shared = then.covariance(then.index.select(places), gamma)
            links[theirs] = np.linalg.solve(then.covariance(gamma), shared.T).T
            offset[theirs] += then.mean[places] - links[theirs] @ now.mean[effects]
            noise[theirs] = variance[theirs] - (links[theirs] * shared).sum(1)
    own = now.index.find(term.name, labels)
    loadings = now.index.select(np.where(last == this_year, own, -1))
    loadings += sparse.csr_array(links) @ now.index.select(effects)

    if term.over_time == REFIT and result.context(number).part_played():
        # A few games cannot estimate such a term alone, so the season before joins them.
        before = result.posterior(number - 1)
        places = before.index.find(term.name, labels)
        theirs = before.variances(before.index.select(places))
        ours = now.variances(now.index.select(own))
        share = np.divide(ours, ours + theirs, np.zeros(len(ours)), where=places >= 0)
        loadings = sparse.diags_array(1 - share) @ loadings
        offset, noise = share * before.mean[places], share**2 * theirs
    index = CoefficientIndex({term.name: labels})
    return LinearGaussian(index, now, loadings, offset, noise), variance
