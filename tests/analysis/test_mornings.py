"""A morning's ratings know nothing of later moves or later playing time."""

import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.forecasting.scripted import fit, script, walk


def steady(season, turn, team, quarter):
    return 100 + team, 300 + team if quarter <= team % 2 else 200 + team


def changing(season, turn, team, quarter):
    """In the fifth turn A and B exchange their 200s, and everyone's 300 starts to play more."""
    if turn < 4:
        return steady(season, turn, team, quarter)
    return 100 + team, 300 + team if quarter else 200 + (1 - team if team < 2 else team)


MODELS = {
    "team": walk(entry_sd=2, terms=[br.Group("team", sd=3)]),
    "playing time": walk(entry_sd=2, player_covariates=["playing_time"]),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_history_does_not_depend_on_later_lineups(name):
    table = script([7], steady, lambda player, _: 3 * (player % 100) - player // 50)
    changed = table.assign(**script([7], changing).filter(regex=r"_\d$"))
    ours, theirs = (
        br.history(fit(each, MODELS[name]))["mean"].unstack() for each in (table, changed)
    )
    assert_allclose(ours.iloc[:, :5], theirs.iloc[:, :5], atol=1e-6)
    assert (ours - theirs).iloc[:, 5].abs().max() > 0.01
