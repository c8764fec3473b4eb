import numpy as np
import pandas as pd
import pytest
from scipy import stats

from bayesrapm.errors import InputError
from bayesrapm.simulation.league import simulate


@pytest.fixture(scope="module")
def season():
    return simulate(home_advantage=6, entry_sd=4, random_seed=1)


@pytest.fixture(scope="module")
def era():
    return simulate(games=6, seasons=30, random_seed=2)


def on_floor(league, column):
    """The lineups' total true `column` by (stint, side), in a league of one season."""
    values = league.truth.set_index("player_id")[column][league.stints.player_ids]
    return values.to_numpy()[league.stints.lineups].sum(axis=-1)


def careers(league):
    """The truth, with each player's age and what came in the last season that they played."""
    table = league.truth.join(league.stints.players, on="player_id")
    table["year"] = table["season"].str[:4].astype(int)
    table["age"] = table["year"] - table["birth_date"].dt.year
    earlier = table.groupby("player_id")[["year", "age", "rating", "offense", "defense"]].shift()
    return table.join(earlier.add_prefix("last_")).eval("steps = year - last_year")


def appearances(stints):
    """A row for each player in each stint."""
    stint, side, _ = np.indices(stints.lineups.shape).reshape(3, -1)
    teams = stints.games[["home_team", "away_team"]].to_numpy()
    return pd.DataFrame(
        {
            "player_id": stints.player_ids[stints.lineups.ravel()],
            "team": teams[stints.game[stint], side],
            "game": stints.game[stint],
            "possessions": stints.weight[stint],
        }
    )


def assert_regression(target, predictors, weight, expected):
    """Weighted least squares, intercept first, is within four standard errors of `expected`."""
    root = np.sqrt(weight)
    design = np.column_stack([np.ones(len(target)), *predictors]) * root[:, None]
    estimate, (squares,), *_ = np.linalg.lstsq(design, target * root)
    error = np.sqrt(np.diag(np.linalg.inv(design.T @ design)) * squares / len(target))
    np.testing.assert_array_less(np.abs(estimate - expected), 4 * error)


def assert_normal(values, sd):
    assert stats.kstest(values / sd, "norm").pvalue > 0.001
    assert values.std() == pytest.approx(sd, rel=3 / np.sqrt(2 * len(values)))


def test_margins_rise_one_for_one_with_true_lineup_strength(season):
    stints = season.stints
    home, away = on_floor(season, "rating").T
    spare = (stints.possessions[:, 0] - stints.possessions[:, 1]) / stints.weight
    assert_regression(stints.target, [home, away, spare], stints.weight, [6, 1, -1, 112])


def test_offense_adds_points_and_the_opposing_defense_takes_them_away(season):
    stints = season.stints
    had_ball = stints.possessions > 0
    predictors = [
        on_floor(season, "offense")[had_ball],
        on_floor(season, "defense")[:, ::-1][had_ball],
        on_floor(season, "defense")[had_ball],
    ]
    possessions = stints.possessions[had_ball]
    efficiency = 100 * stints.points[had_ball] / possessions
    assert_regression(efficiency, predictors, possessions, [112, 1, -1, 0])


def test_a_possession_yields_whole_points_with_a_realistic_spread(season):
    points = season.stints.points[season.stints.possessions == 1]
    assert set(points) == {0, 1, 2, 3}
    assert points.std() == pytest.approx(1.18, abs=0.02)


def test_games_have_about_thirty_stints_and_a_hundred_possessions(season):
    stints = season.stints
    assert len(stints) / len(stints.games) == pytest.approx(30, abs=2)
    assert stints.weight.sum() / len(stints.games) == pytest.approx(100, abs=1)
    assert (stints.weight.min(), stints.weight.max()) == (0.5, 15)
    assert set(stints.extra["period"]) == {1, 2, 3, 4}


def test_a_spare_possession_is_repaid_before_the_next_is_gained(season):
    spare = pd.Series(season.stints.possessions @ [1, -1])
    assert set(spare) == set(spare.groupby(season.stints.game).cumsum()) == {-1, 0, 1}


def test_minutes_are_uneven_and_even_stars_miss_games(season):
    by_player = appearances(season.stints).groupby("player_id")
    possessions = by_player["possessions"].sum()
    assert possessions.quantile(0.05) < 300
    assert possessions.quantile(0.9) > 5000
    assert 65 < by_player["game"].nunique()[possessions > 5000].mean() < 78


def test_starters_share_the_floor_more_than_chance_would_have_it(season):
    stints = season.stints
    at_home = (stints.games["home_team"] == "Team 01").to_numpy()[stints.game]
    playing = (stints.lineups[at_home, 0, :, None] == np.arange(len(stints.player_ids))).any(1)
    starters = playing[:, np.argsort(-playing.sum(axis=0))[:4]]
    # Five players picked at random would be negatively correlated: they compete for places.
    assert np.corrcoef(starters.T)[np.triu_indices(4, 1)].mean() > 0.05


def test_playing_time_does_not_depend_on_ratings():
    sizes = {"teams": 4, "games": 5, "seasons": 3, "random_seed": 3}
    usual, level = simulate(**sizes), simulate(entry_sd=0, drift_sd=0, aging=False, **sizes)
    assert usual.stints.blind().digest == level.stints.blind().digest


def test_a_few_players_are_traded_during_the_season(season):
    teams = appearances(season.stints).groupby("player_id")["team"].nunique()
    assert 0.02 < (teams > 1).mean() < 0.15


@pytest.mark.parametrize(("teams", "games"), [(2, 1), (3, 8), (5, 7), (8, 20)])
def test_every_team_plays_its_games_and_never_twice_on_a_date(teams, games):
    schedule = simulate(teams=teams, games=games, random_seed=4).stints.games
    dates = schedule.melt("date", ["home_team", "away_team"], value_name="team")[["team", "date"]]
    assert not dates.duplicated().any()
    counts = sorted(dates["team"].value_counts())
    assert counts == [games - teams * games % 2] + [games] * (teams - 1)


def test_some_games_are_back_to_back(season):
    assert 0.05 < season.stints.games["home_back_to_back"].mean() < 0.25


def test_the_longest_seasons_do_not_overlap():
    games = simulate(teams=3, games=140, seasons=2, random_seed=5).stints.games
    assert games["season"].is_monotonic_increasing
    assert games["date"].is_monotonic_increasing


def test_the_truth_lists_exactly_those_who_played(era):
    stints = era.stints
    assert stints.seasons[:2] == ["2000-01", "2001-02"]
    last = stints.take_games((stints.games["season"] == "2029-30").to_numpy())
    assert era.ratings.index.tolist() == last.player_ids.tolist()
    assert set(era.truth["player_id"]) == set(stints.player_ids)
    np.testing.assert_allclose(era.truth["rating"], era.truth["offense"] + era.truth["defense"])


def test_first_ratings_are_normal_about_zero_or_the_draft_line(era):
    first = careers(era).query("steps.isna()")
    assert_normal(first.query("year == 2000")["rating"], 2.3)
    rookies = first.query("year > 2000")
    mean = -0.45 * np.log(rookies["draft_pick"].fillna(70).astype(float))
    assert_normal(rookies["rating"] - mean, 2.3)
    assert_normal(rookies["defense"] - mean / 2, 2.3 / np.sqrt(2))


def test_ratings_step_by_the_aging_curve_plus_normal_drift(era):
    stayed = careers(era).query("steps == 1")
    aging = stayed["last_age"].map(era.aging)
    assert (era.aging[20], era.aging[27]) == pytest.approx((0.9, 0))
    assert_normal(stayed["rating"] - stayed["last_rating"] - aging, 0.8)
    assert_normal(stayed["offense"] - stayed["last_offense"] - aging / 2, 0.8 / np.sqrt(2))


def test_a_season_missed_is_two_steps(era):
    back = careers(era).query("steps == 2")
    aging = back["last_age"].map(era.aging) + (back["last_age"] + 1).map(era.aging)
    assert len(back) > 100
    assert_normal(back["rating"] - back["last_rating"] - aging, 0.8 * np.sqrt(2))


def test_without_aging_or_draft_only_persistence_moves_the_mean():
    league = simulate(games=4, seasons=6, persistence=0.7, aging=False, draft=False, random_seed=6)
    table = careers(league)
    assert not league.aging.any()
    assert_normal(table.query("steps.isna() and year > 2000")["rating"], 2.3)
    assert_normal(table.query("steps == 1").eval("rating - 0.7 * last_rating"), 0.8)


def test_the_league_stays_level_and_young_over_thirty_seasons(era):
    by_season = careers(era).groupby("season")
    assert by_season["rating"].mean().abs().max() < 0.6
    assert by_season["age"].mean().between(24, 28).all()


def test_three_a_side_works_with_no_substitutes():
    stints = simulate(teams=2, games=1, roster=3, lineup=3, random_seed=7).stints
    assert stints.lineups.shape[1:] == (2, 3)
    assert len(stints.player_ids) == 6
    assert not any(stints.left_out.values())


@pytest.mark.parametrize(("teams", "conferences"), [(120, 10), (121, 11)])
def test_most_games_are_within_a_conference_and_no_conference_hosts_more(teams, conferences):
    league = simulate(teams=teams, games=20, roster=5, conferences=conferences, random_seed=3)
    sides = league.stints.games[["home_team", "away_team"]]
    assert set(sides.stack().value_counts()) == {20}
    assert set(pd.Series(league.conferences).value_counts()) == {teams // conferences}
    home, away = sides.map(league.conferences.get).to_numpy().T
    assert 0.55 < np.mean(home == away) < 0.68
    assert np.mean((home < away)[home != away]) == pytest.approx(0.5, abs=0.06)


def test_the_seed_decides_the_league():
    first, same, other = (simulate(teams=4, games=3, seasons=2, random_seed=s) for s in (8, 8, 9))
    assert first.stints.digest == same.stints.digest != other.stints.digest
    pd.testing.assert_frame_equal(first.truth, same.truth)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"teams": 1}, "teams must be a whole number of at least 2; got 1"),
        ({"games": 2.5}, "games must be a whole number of at least 1; got 2.5"),
        ({"seasons": 0}, "seasons must be a whole number of at least 1; got 0"),
        ({"roster": 4}, "roster must be a whole number of at least 5; got 4"),
        ({"games": 141, "seasons": 2}, "games must be at most 140 .* got 141"),
        ({"conferences": 0}, "conferences must be a whole number of at least 1; got 0"),
        ({"conferences": 16}, "conferences must be at most 15, .* 30 teams; got 16"),
        ({"drift_sd": -1}, "drift_sd must be finite and not negative; got -1"),
        ({"persistence": 1.5}, "persistence must be from 0 to 1; got 1.5"),
        ({"home_advantage": np.nan}, "home_advantage must be finite; got nan"),
        ({"games": 1, "entry_sd": 200}, "edge must stay within .* Lower entry_sd"),
    ],
)
def test_impossible_leagues_are_refused_with_the_rule(arguments, message):
    with pytest.raises(InputError, match=message):
        simulate(random_seed=10, **arguments)
