"""A result that has been reordered or cut gives the right answer, or says what is missing."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.planted import with_positions
from tests.textbook import by_id

TERMS = [br.Effect("team", sd=1), br.Group("position", sd=1)]
MODELS = {
    "closed form": br.RidgeRAPM(0.1, terms=TERMS),
    "draws alone": br.RidgeRAPM("learn", terms=TERMS, offense_defense=True),
    "nail": br.NailRAPM(0.1, terms=TERMS),
    "walk": br.RandomWalkRAPM(terms=TERMS),
}
LABELLED = ["player", "player_season", "season", "team_label", "position_label", "chain", "draw"]


@pytest.fixture(scope="module")
def league():
    return with_positions(br.simulate(teams=4, games=8, seasons=2, roster=7, random_seed=4).stints)


@pytest.fixture(scope="module", params=MODELS)
def idata(request, league):
    return MODELS[request.param].fit(league, draws=50, random_seed=1, progressbar=False)


def answers(idata, league):
    """Each question's answer as numbers, or its refusal."""
    one, other = np.intersect1d(*(league.select(season=s).player_ids for s in league.seasons))[:2]
    questions = {
        "ratings": lambda: br.ratings(idata),
        "ranks": lambda: br.ranks(idata),
        "contrast": lambda: br.contrast(idata, one, other).to_frame(),
        "predict": lambda: br.predict(idata, league),
        "effects": lambda: br.effects(idata, "team"),
        "career": lambda: br.career(idata, one),
        "improvement": lambda: br.improvement(idata, one).to_frame(),
        "projection": lambda: br.projection(idata),
        "density": lambda: (
            br.compute_log_likelihood(idata).log_likelihood.margin.mean(("chain", "draw"))
        ).to_dataframe(),
    }
    found = {}
    for name, question in questions.items():
        try:
            found[name] = question().select_dtypes("number").reset_index().to_numpy()
        except br.InputError as error:
            found[name] = error
    return found


def assert_same(ours, theirs, or_refused=False):
    for name, answer in ours.items():
        if isinstance(answer, br.InputError):
            assert isinstance(theirs[name], br.InputError) or (
                or_refused and "selected" in str(answer)
            ), name
        else:
            tables = (pd.DataFrame(each).infer_objects() for each in (answer, theirs[name]))
            pd.testing.assert_frame_equal(*tables, obj=name)


def dims(idata):
    return [dim for dim in LABELLED if dim in idata.posterior.dims]


def test_reordering_any_dimension_changes_no_answer(idata, league):
    reversed_ = idata.isel(dict.fromkeys(dims(idata), slice(None, None, -1)), missing_dims="ignore")
    assert_same(answers(reversed_, league), answers(idata, league))


@pytest.mark.slow
@pytest.mark.parametrize("kept", [slice(1, None), [1, 1, 0], 1], ids=["fewer", "repeated", "one"])
def test_selecting_labels_gives_the_same_answer_or_a_refusal(idata, league, kept):
    whole = answers(idata, league)
    for dim in dims(idata)[:-2]:
        assert_same(answers(idata.isel({dim: kept}, missing_dims="ignore"), league), whole, True)


@pytest.mark.parametrize("kept", [{"chain": [2]}, {"chain": 2}, {"draw": slice(10, 29)}], ids=str)
def test_selected_draws_are_the_ones_that_are_used(idata, league, kept):
    part = idata.sel(kept)
    rating = part.posterior.rating.values.reshape(-1, part.posterior.sizes["player"])
    ranks = br.ranks(part, min_possessions=0, top=3).loc[part.posterior.player.values]
    assert_allclose(ranks["p_top_3"], ((-rating).argsort().argsort() < 3).mean(0))
    if "exact" not in part:
        assert_allclose(by_id(part)["mean"], rating.mean(0, float))
    assert br.compute_log_likelihood(part).log_likelihood.margin.size == len(rating) * len(
        league.games
    )


@pytest.mark.parametrize("group", ["constant_data", "players", "appearances", "form"])
def test_a_dropped_group_is_named(season, group):
    idata = br.RandomWalkRAPM().fit(season, draws=0).drop_nodes(group)
    with pytest.raises(br.InputError, match=f"needs the group {group}"):
        br.projection(idata)
