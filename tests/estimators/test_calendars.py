"""Seasons as people label them, and seasons that are still being played."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.textbook import edited

NAIL = br.NailRAPM(process_variance=1, persistence=0.8)
WALK = br.RandomWalkRAPM(entry_sd=2.5, drift_sd=1, persistence=0.9)


def relabelled(stints, labels):
    names = dict(zip(stints.seasons, labels, strict=True))
    return edited(stints, lambda frame: frame.assign(season=frame.season.map(names)))


def last_season_forecast(model, stints):
    idata = model.fit(stints.select(season=stints.seasons[:-1]), draws=0)
    return br.predict(idata, stints.select(season=stints.seasons[-1]))


@pytest.mark.slow
@pytest.mark.parametrize(
    "labels",
    [
        ["199899", "199900", "200001", "200102"],
        ["19981999", "19992000", "20002001", "20012002"],
        ["98-99", "99-00", "00-01", "01-02"],
        ["2001", "2002", "2003", "2004"],
        ["Season 1", "Season 2", "Season 3", "Season 4"],
    ],
    ids=lambda labels: labels[0],
)
def test_the_spelling_of_seasons_does_not_matter(seasons, labels):
    for model in (NAIL, WALK):
        expected = last_season_forecast(model, seasons)
        assert_allclose(
            last_season_forecast(model, relabelled(seasons, labels)), expected, atol=1e-7
        )


@pytest.mark.parametrize(
    ("labels", "fault"),
    [
        (["1819", "1920", "2021", "2122"], "numbered over 50 apart"),
        (["2000", "2001", "2002", "2002 cup"], "the same number"),
        (["4", "3", "2", "1"], "against the order of their dates"),
    ],
)
def test_labels_that_cannot_count_seasons_are_refused(seasons, labels, fault):
    for model in (NAIL, WALK, br.RidgeRAPM(half_life=1)):
        with pytest.raises(br.InputError, match=fault):
            model.fit(relabelled(seasons, labels))


def test_tables_whose_seasons_are_spelt_otherwise_are_refused(seasons):
    table = pd.DataFrame({"season": 2003, "player_id": seasons.player_ids, "value": 1.0})
    with pytest.raises(
        br.InputError, match="outside ratings have seasons like 2003.*Label seasons alike"
    ):
        br.backtest({"theirs": table}, seasons)
    with pytest.raises(
        br.InputError, match="box scores have seasons like 2003.*Label seasons alike"
    ):
        br.NailRAPM(box_scores=table).fit(seasons)


def test_age_is_used_only_where_the_year_is_known(seasons):
    undated = edited(relabelled(seasons, "1234"), lambda frame: frame.drop(columns="date"))
    with pytest.raises(br.InputError, match="no aging"):
        br.aging_curve(WALK.fit(undated, draws=0))


def test_a_late_end_to_a_season_stays_in_that_season(seasons):
    late = edited(
        seasons,
        lambda f: f.assign(
            date=f.date.mask(f.date == f.date.max(), f.date.max() + pd.Timedelta(days=270))
        ),
    )
    idata, unlabelled = (
        NAIL.fit(late, draws=0),
        edited(late, lambda frame: frame.drop(columns="season")),
    )
    pd.testing.assert_frame_equal(br.predict(idata, unlabelled), br.predict(idata, late))


def test_tonights_games_know_who_played_last_night(seasons):
    games = seasons.games
    day = games.loc[games["home_back_to_back"] != games["away_back_to_back"], "date"].iloc[-1]
    idata, tonight = (
        WALK.fit(seasons.select(end=day - pd.Timedelta(days=1)), draws=0),
        seasons.select(start=day, end=day),
    )
    pd.testing.assert_frame_equal(
        br.predict(idata, edited(tonight, lambda frame: frame)), br.predict(idata, tonight)
    )


@pytest.mark.parametrize("model", [NAIL, WALK], ids=repr)
def test_a_seasons_first_game_barely_moves_the_forecast(model):
    stints = br.simulate(teams=16, seasons=3, entry_sd=4, random_seed=7).stints
    opener = np.argmax(stints.games["season"] == "2002-03")
    ids, rest = stints.games.index, stints.select(games=stints.games.index[opener + 1 :])
    frozen, opened = (
        model.fit(stints.select(games=ids[:end]), draws=0) for end in (opener, opener + 1)
    )
    change = br.predict(opened, rest)["mean"] - br.predict(frozen, rest)["mean"]
    assert abs(change.mean()) < 0.2
    # Those two teams need not be average, so their level must not be pulled to zero. Recent play
    # is left out, since one game rightly changes it.
    plain = replace(model, player_covariates=["age", "draft", "playing_time"])
    frozen, opened = (
        plain.fit(stints.select(games=ids[:end]), draws=0) for end in (opener, opener + 1)
    )
    table = br.ratings(opened)
    moved = table["mean"] - br.projection(frozen, table.index)["mean"]
    assert abs(np.average(moved[table.index], weights=table["possessions"])) < 0.05


def test_update_checks_what_the_models_tables_say(seasons):
    earlier, last = seasons.select(season=seasons.seasons[:3]), seasons.select(season="2003-04")
    totals = pd.concat(
        pd.DataFrame(
            {"season": label, "player_id": seasons.player_ids, "fouls": seasons.player_ids % 7}
        )
        for label in seasons.seasons
    )
    idata = br.NailRAPM(prior_mean={1: 5}, box_scores=totals.query("season < '2003'")).fit(
        earlier, draws=0
    )
    grown = br.NailRAPM(prior_mean={1: 5}, box_scores=totals)
    pd.testing.assert_frame_equal(
        br.ratings(grown.update(idata, last)), br.ratings(grown.fit(seasons))
    )
    for means in ({1: -5}, None):
        with pytest.raises(br.InputError, match="other prior means"):
            br.NailRAPM(prior_mean=means, box_scores=totals).update(idata, last)
    with pytest.raises(br.InputError, match="other box scores"):
        br.NailRAPM(prior_mean={1: 5}).update(idata, last)
