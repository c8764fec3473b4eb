import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesrapm as br
from tests.tables import who_played


def replacement_level(ratings, possessions):
    fringe = possessions.sort_values()
    fringe = fringe[: 1 + np.searchsorted(fringe.cumsum(), 0.05 * fringe.sum())]
    return np.average(ratings[fringe.index], weights=fringe), fringe / fringe.sum()


def test_value_is_a_contrast_with_the_least_used_players(ridge):
    ratings, table = br.ratings(ridge), br.value(ridge)
    fringe, best = replacement_level(ratings["mean"], ratings["possessions"])[1], table.iloc[0]
    edge = br.contrast(ridge, best.name, fringe)
    assert_allclose(
        [best["above_replacement"], best["sd"] / best["mean"]],
        [edge["mean"], edge["sd"] / edge["mean"]],
    )


def test_points_become_wins_at_the_density_of_an_average_teams_margins(league, walk):
    table, stints = br.value(walk), league.stints
    per_point = table["mean"] / (table["above_replacement"] * table["possessions"] / 100)
    truth = league.truth.set_index(["season", "player_id"])["rating"]
    played = who_played(stints).join(truth, on=["season", "player_id"])
    strengths = (
        (played["rating"] * played["possessions"] / 100)
        .groupby([played["game_id"], played["team"]])
        .sum()
    )
    # The noise of 200 possessions, the home advantage and the opponent's strength.
    sd = np.sqrt(200 * 1.18**2 + 2.5**2 + strengths.var())
    assert_allclose(per_point, stats.norm.pdf(0, scale=sd), rtol=0.08)


def test_later_seasons_follow_the_projections(walk):
    players = br.value(walk).index[:6]
    table, projected = (
        br.value(walk, players, ahead=[1, 3]),
        br.projection(walk, players, ahead=[1, 3]),
    )
    pd.testing.assert_frame_equal(
        projected.xs(3, level="ahead"), br.projection(walk, players, ahead=3), check_like=True
    )
    fit = stats.linregress(projected["mean"], table["above_replacement"][projected.index])
    assert fit.rvalue > 1 - 1e-9 and 0.7 < fit.slope < 1.3
    # Half of this season has been played, and a later one is whole.
    assert_allclose(
        table["possessions"].mean(), 2 * br.value(walk, players)["possessions"].mean(), rtol=0.25
    )


def two_teams(walk):
    ratings = br.ratings(walk)
    return ratings.assign(team=ratings["team"].str.split(", ").str[-1])


def test_a_trade_of_equals_is_worth_nothing(walk):
    ratings = two_teams(walk)
    gaps = ratings[:25].assign(gap=-ratings["mean"].diff())
    second = gaps["gap"][gaps["team"] != gaps["team"].shift()].idxmin()
    first = ratings.index[ratings.index.get_loc(second) - 1]
    moves = {first: ratings["team"][second], second: ratings["team"][first]}
    table = br.trade(walk, moves, minutes=dict.fromkeys(moves, 30))
    assert_allclose(table["mean"], 0, atol=0.05)
    assert len(table) == 2 and (table["sd"] > 0.3).all()


def test_a_replacement_level_signing_is_worth_nothing_and_no_signing_hurts(walk):
    above, ratings = br.value(walk)["above_replacement"], two_teams(walk)
    others = above[ratings.index[ratings["team"] != "Team 01"]]
    gains = {
        player: br.trade(walk, {player: "Team 01"})["mean"]["Team 01"]
        for player in [others.abs().idxmin(), *others.index[::12]]
    }
    assert abs(gains[others.abs().idxmin()]) < 0.05
    assert min(gains.values()) >= 0 and gains[others.index[0]] > 1


def test_rosters_say_where_players_start(walk):
    ratings = two_teams(walk)
    best, team = ratings.index[0], ratings["team"].iloc[0]
    rosters = ratings[["team"]].assign(
        team=ratings["team"].replace({team: "Team 08", "Team 08": team})
    )
    assert br.trade(walk, {best: None}).index.tolist() == [team]
    assert br.trade(walk, {best: None}, rosters, ahead=1).index.tolist() == ["Team 08"]


@pytest.mark.slow
def test_intervals_of_trades_hold_the_true_change_in_wins():
    """The truth plays the simulator's own games, with its ratings, before and after each swap."""
    held = []
    for seed in range(6):
        league = br.simulate(teams=16, games=50, roster=8, random_seed=seed)
        stints, truth = league.stints, league.ratings
        model = br.RandomWalkRAPM(entry_sd=2.3, covariates=(), player_covariates=())
        idata, rng = model.fit(stints, draws=0, progressbar=False), np.random.default_rng(seed)
        team = who_played(stints).groupby("player_id")["team"].last()
        minutes = dict.fromkeys(team.index, 30)
        noise = np.sqrt(200) * 1.18

        def wins(teams, name, truth=truth, noise=noise):
            strength = (truth * 30 / 48).groupby(teams).sum()
            edge = (strength[name] - strength.drop(name)).to_numpy()[:, None] + [2.5, -2.5]
            return 50 * stats.norm.cdf(edge / noise).mean()

        for a, b in rng.permutation(team.index)[:40].reshape(-1, 2):
            if team[a] != team[b] and (team == team[a]).sum() == 8:
                after = team.copy()
                after[[a, b]] = team[b], team[a]
                row = br.trade(idata, dict(after[[a, b]]), minutes=minutes).loc[team[a]]
                change = wins(after, team[a]) - wins(team, team[a])
                held.append(row["lower"] <= change <= row["upper"])
    assert len(held) > 80 and 0.83 < np.mean(held) < 0.96


def test_bad_questions_are_clear_errors(ridge, walk):
    best = two_teams(walk).iloc[0]
    for ask, message in [
        (lambda: br.value(ridge, ahead=1), "needs a model over time"),
        (lambda: br.value(walk, ahead=[0, 1.5]), "ahead must be at least 0, in whole seasons"),
        (lambda: br.trade(walk, {best.name: best["team"]}), "change no team"),
        (lambda: br.trade(walk, {best.name: "Team 1"}), "Did you mean"),
        (lambda: br.trade(walk, {best.name: None, best["name"]: None}), "twice"),
    ]:
        with pytest.raises(br.InputError, match=message):
            ask()
