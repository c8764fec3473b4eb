"""Ratings on a morning, and nightly updates, equal a fit made that morning."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.textbook import by_id, game_logs, with_new_outcomes

SCALES = {"entry_sd": 2.5, "drift_sd": 1.0, "persistence": 0.9}
NAIL = {"process_variance": 1, "persistence": 0.9}
DAY = pd.Timedelta(days=1)


@pytest.fixture(scope="module")
def logs(seasons):
    return game_logs(seasons)


def dates_of(stints, season):
    return stints.select(season=season).games["date"].unique()


@pytest.mark.parametrize("sides", [False, True])
@pytest.mark.parametrize(("season", "number"), [("2003-04", 0), ("2003-04", 3), ("2002-03", -4)])
def test_a_mornings_ratings_are_those_of_a_fit_made_that_morning(
    seasons, logs, sides, season, number
):
    model = br.RandomWalkRAPM(offense_defense=sides, box_scores=logs, **SCALES)
    day = dates_of(seasons, season)[number]
    looking_back = by_id(model.fit(seasons, draws=0), date=day)
    then = by_id(model.fit(seasons.select(end=day - DAY), draws=0), date=day)
    assert set(looking_back.index) <= set(then.index) and len(looking_back) >= 60
    pd.testing.assert_frame_equal(
        looking_back, then.loc[looking_back.index], atol=1e-3 if sides else 1e-7
    )


@pytest.mark.parametrize(
    "model", [br.NailRAPM(**NAIL), br.NailRAPM(offense_defense=True, **NAIL)], ids=repr
)
def test_nail_is_replayed_by_day_too(seasons, model):
    day = dates_of(seasons, "2003-04")[20]
    path = br.history(model.fit(seasons, draws=0)).xs(day, level="date")
    then = by_id(model.fit(seasons.select(end=day - DAY), draws=0))
    assert_allclose(path.loc[then.index, ["mean", "sd"]], then[["mean", "sd"]], atol=1e-4)


@pytest.mark.parametrize(
    "model", [br.RidgeRAPM(0.3), br.NailRAPM(**NAIL), br.RandomWalkRAPM(**SCALES)], ids=repr
)
def test_a_history_ends_at_the_seasons_ratings(seasons, model):
    idata = model.fit(seasons, draws=0)
    last = br.history(idata).xs(seasons.games["date"].max() + DAY, level="date")
    assert_allclose(last[["mean", "sd"]], by_id(idata)[["mean", "sd"]], atol=1e-4)


def test_a_history_is_by_player_and_date_and_reads_no_later_game(seasons):
    model, day = br.RandomWalkRAPM(**SCALES), dates_of(seasons, "2002-03")[10]
    changed = with_new_outcomes(seasons, lambda frame: frame.date >= day)
    player = seasons.select(season="2002-03").player_ids[0]
    ours, theirs = (
        br.history(model.fit(each, draws=0), f"Player {player:04d}", season="2002-03").loc[player]
        for each in (seasons, changed)
    )
    assert ours.index[:-1].equals(pd.Index(dates_of(seasons, "2002-03"), name="date"))
    assert_allclose(ours[:day], theirs[:day], atol=1e-9)
    assert not np.allclose(ours[day + DAY :], theirs[day + DAY :], atol=0.01)


def test_everyone_seen_has_a_current_rating(seasons):
    idata = br.RandomWalkRAPM(**SCALES).fit(seasons, draws=0)
    today, latest = by_id(idata, date=seasons.games["date"].max() + DAY), by_id(idata)
    assert today.index.equals(seasons.player_ids)
    assert_allclose(
        today.loc[latest.index, ["possessions", "mean", "sd"]],
        latest[["possessions", "mean", "sd"]],
    )
    absent = today.drop(latest.index)
    assert (absent["possessions"] == 0).all() and absent["sd"].min() > latest["sd"].min()


def test_a_date_that_cannot_be_rated_says_why(seasons):
    idata = br.RidgeRAPM("learn").fit(seasons, draws=10)
    for options, message in [
        ({"date": "1999-01-01"}, "No game of this fit is before"),
        ({"date": "2002-10-20"}, "need its closed form"),
        ({"date": "2002-10-20", "season": "2002-03"}, "give one of them"),
    ]:
        with pytest.raises(br.InputError, match=message):
            br.ratings(idata, **options)


@pytest.mark.slow
@pytest.mark.parametrize("cut", [("2003-04", 0), ("2003-04", 9), ("2002-03", 30)], ids=str)
@pytest.mark.parametrize("preset", [br.NailRAPM, br.RandomWalkRAPM])
def test_an_update_with_any_later_games_equals_a_refit(seasons, logs, preset, cut, tmp_path):
    model = preset(box_scores=logs, terms=[br.Effect("team", sd=1)])
    day = dates_of(seasons, cut[0])[cut[1]]
    first = model.fit(seasons.select(end=day - DAY), draws=0)
    br.save(first, tmp_path / "fit.nc")
    # As a table of its own, a night's games know nothing of the night before.
    later = br.Stints.from_frame(seasons.select(start=day).frame)
    updated = model.update(br.load(tmp_path / "fit.nc"), later)
    whole = preset(box_scores=logs, terms=[br.Effect("team", sd=1)]).fit(seasons, draws=0)
    for question in (
        br.ratings,
        br.projection,
        lambda fit: br.ratings(fit, season="2001-02"),
        lambda fit: br.predict(fit, later),
    ):
        pd.testing.assert_frame_equal(question(updated), question(whole), atol=1e-8)


def test_an_update_needs_the_same_kind_of_box_scores(seasons, logs):
    earlier, last = seasons.select(season=seasons.seasons[:3]), seasons.select(season="2003-04")
    idata = br.RandomWalkRAPM(box_scores=logs, **SCALES).fit(earlier, draws=0)
    with pytest.raises(br.InputError, match="other box scores"):
        br.RandomWalkRAPM(**SCALES).update(idata, last)


def test_the_plot_draws_the_history(seasons):
    idata = br.RandomWalkRAPM(**SCALES).fit(seasons, draws=0)
    player = br.ratings(idata).index[0]
    (line,) = br.plots.history(idata, player).axes[0].lines
    assert_allclose(line.get_ydata(), br.history(idata, player)["mean"])
