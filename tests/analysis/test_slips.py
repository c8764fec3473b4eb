"""Names, mistyped ids and weights, in the questions that take players."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.textbook import ridge


@pytest.fixture(scope="module")
def season(season):
    """It ends on a day when some teams rest."""
    return season.take_games(np.arange(len(season.games)) < 88)


@pytest.fixture(scope="module")
def idata(season):
    return br.RidgeRAPM(0.1, covariates=["back_to_back"]).fit(season, draws=0)


@pytest.fixture
def tomorrow(season):
    """The last game's lineups, to be played again the next day against a rested team."""
    frame = season.take_games(np.arange(len(season.games)) == len(season.games) - 1).frame
    frame = frame.drop(columns=["home_points", "away_points"])
    rested = (
        season.games.melt("date", ["home_team", "away_team"]).groupby("value").date.max().idxmin()
    )
    return frame.assign(game_id="next", date=frame.date + pd.Timedelta(days=1), away_team=rested)


def forecast(idata, frame, **options):
    return br.predict(idata, br.Stints.from_frame(frame, **options))


def test_players_may_be_given_by_name(idata, season, tomorrow):
    slots = tomorrow.filter(regex=r"_\d$")
    named = tomorrow.assign(**slots.map(lambda player: season.players.name[player].upper()))
    assert_allclose(forecast(idata, named), forecast(idata, tomorrow))
    with pytest.raises(br.InputError, match="no player 'Playr 0001'.*Did you mean Player 0001"):
        forecast(idata, named.assign(home_1="Playr 0001"))


def test_a_mistyped_id_is_refused_and_a_listed_newcomer_is_average(idata, tomorrow):
    row = tomorrow.iloc[:1]
    with pytest.raises(br.InputError, match="neither the fit nor a players table: 99999"):
        forecast(idata, row.assign(home_1=99999))
    listed = pd.DataFrame({"player_id": [99999], "name": ["New"]})
    change = forecast(idata, row.assign(home_1=99999), players=listed) - forecast(idata, row)
    possessions = (row.home_possessions + row.away_possessions).item() / 2
    rating = br.ratings(idata).loc[row.home_1.item(), "mean"]
    assert change["mean"].item() == pytest.approx(-rating * possessions / 100)


def test_a_team_keeps_its_back_to_back_or_is_refused(idata, tomorrow):
    right, team = forecast(idata, tomorrow), tomorrow.home_team.iloc[0]
    later = forecast(idata, tomorrow.assign(date=tomorrow.date + pd.Timedelta(days=5)))
    assert abs(right["mean"] - later["mean"]).item() > 1e-3
    assert_allclose(forecast(idata, tomorrow.assign(home_team=team.upper())), right)
    with pytest.raises(br.InputError, match=f"no team 'Taem' in this fit. Did you mean '{team}'"):
        forecast(idata, tomorrow.assign(home_team="Taem"))


def test_a_contrast_uses_the_weights_of_a_dict(season):
    dense, ids = ridge(season, 0.1), season.player_ids
    weights = np.zeros(len(dense.mean))
    weights[1:4] = 0.75, 0.25, -2
    found = br.contrast(br.RidgeRAPM(0.1).fit(season), {ids[0]: 0.75, ids[1]: 0.25}, {ids[2]: 2})
    expected = weights @ dense.mean, np.sqrt(weights @ dense.covariance @ weights)
    assert_allclose(found[["mean", "sd"]], expected)
