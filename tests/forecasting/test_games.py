import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesrapm as br
from tests.tables import who_played

# Simulated games can be tied, which leaves their winners unknown.
pytestmark = pytest.mark.filterwarnings("ignore:Games with no known winner")


def signed_shares(idata, games, *arguments):
    """By (game, player): a home player's share of the game, and minus a visitor's."""
    table = br.expected_minutes(idata, games, *arguments).reset_index().join(games, on="game_id")
    table["share"] = table["minutes"] / 48 * np.where(table["team"] == table["home_team"], 1, -1)
    return table.pivot(index="game_id", columns="player_id", values="share").fillna(0)


def test_a_margin_is_the_ratings_at_the_expected_minutes_and_pace(ridge, tonight):
    games = tonight.assign(neutral=np.arange(len(tonight)) == 0)
    table, shares = br.forecast(ridge, games), signed_shares(ridge, games)
    home = br.effects(ridge, "home_advantage")["mean"].iloc[0] * ~games["neutral"]
    edge = shares @ br.ratings(ridge)["mean"][shares.columns] + home
    assert_allclose(table["mean"], edge * table["possessions"] / 100)
    assert_allclose(table["p_home_win"], stats.norm.cdf(table["mean"] / table["sd"]), atol=0.005)


def test_each_teams_points_come_from_its_offense_and_their_defense(halves, tonight):
    idata = br.RidgeRAPM(0.05, window=1, offense_defense=True).fit(halves[0], draws=0)
    table, shares = br.forecast(idata, tonight), signed_shares(idata, tonight)
    ratings = br.ratings(idata).loc[shares.columns]
    scoring = shares.clip(lower=0) @ ratings["offense"] + shares.clip(upper=0) @ ratings["defense"]
    level = 100 * table["home_points"] / table["possessions"] - scoring
    assert np.ptp(level) < 1e-6 and 105 < level.iloc[0] < 120
    assert_allclose(table["home_points"] - table["away_points"], table["mean"])
    assert_allclose(table["home_points"] + table["away_points"], table["total"])


def test_totals_follow_a_rise_in_scoring(tonight):
    stints = br.simulate(teams=8, games=100, roster=10, random_seed=1).stints
    frame, model = stints.frame, br.RidgeRAPM(0.05, offense_defense=True)
    extra = (
        np.random.default_rng(0).poisson(0.2 * stints.possessions) * (stints.game >= 200)[:, None]
    )
    points = frame[["home_points", "away_points"]] + extra
    before, after = (
        br.forecast(model.fit(each, draws=0), tonight)["total"].mean()
        for each in (stints, br.Stints.from_frame(frame.assign(**points)))
    )
    assert after - before == pytest.approx(40, abs=4)


def test_a_game_the_night_before_counts_whether_fitted_or_scheduled(walk, halves):
    last = halves[0].games.iloc[-1]
    rested = halves[0].games.melt("date", ["home_team", "away_team"]).groupby("value")["date"].max()
    game = pd.DataFrame({"date": [last["date"] + pd.Timedelta(days=1)]}).assign(
        home_team=last["home_team"], away_team=rested.idxmin()
    )
    later = [game.assign(date=game["date"] + pd.Timedelta(days=n)) for n in (3, 4)]
    effect = br.effects(walk, "covariate_effect")["mean"]["back_to_back"]
    apart, tired = (br.forecast(walk, g)["mean"].iloc[0] for g in (later[0], game))
    told = br.forecast(walk, later[0].assign(home_back_to_back=True))["mean"].iloc[0]
    assert_allclose([tired - apart, told - apart], effect, rtol=0.25)
    third = rested.index.difference(game.iloc[0, 1:])[0]
    scheduled = br.forecast(walk, pd.concat([later[0].assign(away_team=third), later[1]]))
    assert_allclose(scheduled["mean"].iloc[1] - apart, effect, rtol=0.25)


def test_a_player_who_is_out_is_one_who_is_not_listed(walk, halves, tonight):
    rosters = br.expected_minutes(walk, tonight).reset_index()[["team", "player_id", "name"]]
    by_name = rosters[["team", "name"]].apply(lambda column: column.str.upper())
    pd.testing.assert_frame_equal(
        br.forecast(walk, tonight, by_name, out=rosters["name"][0].lower()),
        br.forecast(walk, tonight, rosters[1:]),
    )


def test_a_forecast_does_not_depend_on_the_rest_of_the_schedule(walk, schedule):
    far = schedule[-1:].assign(date=schedule["date"].max() + pd.Timedelta(days=5), game_id="far")
    alone = br.forecast(walk, far)
    together = br.forecast(walk, pd.concat([far, schedule.reset_index()]))
    pd.testing.assert_frame_equal(alone, together[-1:])


def test_an_authors_term_reads_the_schedules_columns(halves, tonight):
    class Altitude(br.Term):
        def columns(self, stints):
            return stints.extra["altitude"]

    stints = halves[0].assign(altitude=halves[0].game % 3)
    idata = br.RidgeRAPM(0.05, terms=[Altitude(sd=5)]).fit(stints, draws=0)
    low, high = (br.forecast(idata, tonight.assign(altitude=n)) for n in (1, 2))
    effect = br.effects(idata, "altitude")["mean"].iloc[0]
    assert_allclose(high["mean"] - low["mean"], effect * low["possessions"] / 100)


@pytest.mark.parametrize("question", [br.forecast, br.standings])
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"covariates": ["period"]}, "reads period, which changes during a game.*Use predict"),
        ({"terms": [br.Effect("period", sd=1)]}, "reads period, which changes .*Use predict"),
        ({"covariates": ["altitude"]}, "reads altitude. Add a column"),
    ],
)
def test_a_column_that_the_schedule_lacks_is_explained(
    halves, tonight, question, settings, message
):
    stints = halves[0].select(season="2002-03")
    idata = br.RidgeRAPM(0.05, **settings).fit(stints.assign(altitude=stints.game % 3), draws=0)
    with pytest.raises(br.InputError, match=message):
        question(idata, tonight)


def test_an_outcome_of_the_game_is_not_asked_of_the_schedule(halves, tonight):
    model = br.RidgeRAPM(0.05, covariates=[br.Covariate("period", outcome=True)])
    assert br.forecast(model.fit(halves[0], draws=0), tonight)["mean"].notna().all()


def test_three_a_side_with_text_ids_and_no_seasons():
    stints = br.simulate(teams=4, games=12, lineup=3, roster=5, random_seed=1).stints
    frame = stints.frame.drop(columns="season")
    frame = frame.assign(**"p" + frame.filter(regex=r"_\d$").astype(str))
    earlier, later = br.Stints.from_frame(frame).split()
    idata = br.RidgeRAPM(0.1).fit(earlier, draws=0)
    minutes = br.expected_minutes(idata, later.games, game_minutes=10)
    assert_allclose(minutes.groupby(["game_id", "team"])["minutes"].sum(), 30)
    assert br.standings(idata, later.games)["games"].eq(12).all()
    assert br.value(idata)["mean"].notna().all()
    assert len(br.trade(idata, {br.ratings(idata).index[0]: None})) == 1


def test_files_as_a_spreadsheet_saves_them(walk, halves, tonight, tmp_path):
    rosters = who_played(halves[1])[["game_id", "team", "player_id"]].assign(minutes=np.nan)
    rosters.loc[0, "minutes"] = 12.5
    theirs = tonight.reset_index().assign(date=tonight["date"].iloc[0].strftime("%d %b %Y"))
    theirs.set_axis(["Game ID", "Game Date", "Home", "Visitor"], axis=1).to_csv(
        tmp_path / "games.csv", sep=";", index=False, encoding="utf-16"
    )
    rosters.rename(columns=str.upper).to_csv(tmp_path / "r.csv", sep=";", decimal=",", index=False)
    pd.testing.assert_frame_equal(
        br.forecast(walk, tmp_path / "games.csv", tmp_path / "r.csv"),
        br.forecast(walk, tonight, rosters),
    )


def test_a_new_season_may_have_a_new_team(walk, tonight):
    players = br.ratings(walk).index[-8:]
    rosters = pd.DataFrame({"team": "Comets", "player_id": players})
    game = tonight[:1].assign(home_team="Comets")
    with pytest.raises(br.InputError, match="no team 'Comets'"):
        br.forecast(walk, game, rosters)
    assert br.forecast(walk, game.assign(date="2003-10-20"), rosters)["mean"].iloc[0] < -5


def test_a_game_that_the_fit_has_seen_is_a_warning(walk, halves):
    with pytest.warns(br.DataWarning, match="may know their outcomes"):
        br.forecast(walk, halves[0].games[-1:])


def roster(**columns):
    return pd.DataFrame({"team": "Team 01", "player_id": 1} | columns, range(2))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"home_team": "Taem 01"}, {}, "schedule table: .*no team 'Taem 01'.*Did you mean Team 01"),
        ({"date": None}, {}, "row 0, column date: '' is empty"),
        ({"home_team": "Team 01", "away_team": "Team 01"}, {}, "one team on both sides"),
        ({}, {"out": "Nobody At All"}, "no player 'Nobody At All'"),
        ({}, {"rosters": roster(player_id=999_999)}, "rosters table: .*no player '999999'"),
        ({}, {"rosters": roster(team="Team 1")}, "no team 'Team 1'.*Did you mean"),
        ({}, {"rosters": roster(minutes=2100)}, "row 0, column minutes: '2100' is not a player's"),
        ({}, {"rosters": roster(game_id="7")}, "none of its rows applies.*game 7"),
        ({}, {"rosters": roster(team=["Team 01", "Team 02"])}, "row 1 lists player 1 again"),
    ],
)
def test_bad_input_is_a_clear_error(walk, tonight, change, options, message):
    with pytest.raises(br.InputError, match=message):
        br.forecast(walk, tonight.assign(**change), **options)


def test_a_misspelt_name_gets_the_nearest(walk, tonight):
    name = br.ratings(walk)["name"].iloc[0]
    with pytest.raises(br.InputError, match=f"Did you mean {name}"):
        br.forecast(walk, tonight, out=name.replace(name[1], "", 1))
