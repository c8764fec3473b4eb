import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesrapm as br
from tests.textbook import by_id, ridge


@pytest.fixture(scope="module")
def fit(season):
    return br.RidgeRAPM(0.3).fit(season, draws=5000, random_seed=1)


def draws_only(idata):
    """The result as the PyMC engine would give it."""
    return idata.drop_nodes("exact")


def test_summaries_of_draws_agree_with_the_closed_form(fit, season):
    columns, sampled = ["mean", "sd", "lower", "upper", "p_positive"], draws_only(fit)
    # A 5% quantile is the noisiest of these, with a standard error of 2.1 sd / √draws.
    tolerance, exact = 4 * 2.1 / np.sqrt(20000), br.contrast(fit, [1, 2], [3, 4])
    assert_allclose(
        by_id(sampled)[columns], by_id(fit)[columns], atol=tolerance * by_id(fit)["sd"].max()
    )
    assert_allclose(br.contrast(sampled, [1, 2], [3, 4]), exact, atol=tolerance * exact["sd"])
    assert_allclose(br.predict(sampled, season), br.predict(fit, season), atol=0.15)


def test_a_contrast_of_lineups_uses_the_full_covariance(fit, season):
    home, away = season.lineups[0]
    dense, weights = ridge(season, 0.3), np.zeros(1 + len(season.player_ids))
    weights[1 + home], weights[1 + away] = 1, -1
    found = br.contrast(fit, season.player_ids[home], season.player_ids[away])
    assert_allclose(
        found[["mean", "sd"]], [weights @ dense.mean, np.sqrt(weights @ dense.covariance @ weights)]
    )
    assert found["sd"] < 0.8 * np.sqrt(weights**2 @ dense.sd**2)


def test_ranks_equal_ranking_every_draw(fit):
    table = br.ranks(fit, min_possessions=1000, top=(3,), ci_prob=0.8).sort_index()
    assert table.index.equals(by_id(fit).query("possessions >= 1000").index)
    ranked = stats.rankdata(
        -np.vstack(fit.posterior.rating.sel(player=table.index.to_numpy()).values), axis=1
    )
    assert_allclose(table["p_top_3"], (ranked <= 3).mean(0))
    expected = np.quantile(ranked, [0.5, 0.1, 0.9], axis=0, method="inverted_cdf")
    assert_allclose(table[["rank_median", "rank_lower", "rank_upper"]].T, expected)


def test_ranks_need_no_stored_draws(fit, season):
    bare = br.RidgeRAPM(0.3).fit(season, draws=0, random_seed=1)
    assert_allclose(*(br.ranks(each).sort_index()["p_top_25"] for each in (bare, fit)), atol=0.04)
    with pytest.raises(br.InputError, match="Lower min_possessions"):
        br.ranks(bare, min_possessions=1e9)


def test_a_traded_player_is_one_row_that_names_each_team():
    stints = br.simulate(teams=8, games=30, random_seed=1).stints
    table, frame = (
        br.ratings(br.RidgeRAPM(0.1).fit(stints, draws=0)),
        stints.frame.assign(w=stints.weight),
    )
    appearances = (
        pd.concat(
            frame[["game_id", f"{side}_team", f"{side}_{slot}", "w"]].set_axis(
                ["game", "team", "id", "w"], axis=1
            )
            for side in ("home", "away")
            for slot in range(1, 6)
        )
        .sort_index(kind="stable")
        .groupby("id")
    )
    assert (
        table["team"].sort_index().tolist()
        == appearances["team"].agg(lambda t: ", ".join(t.unique())).tolist()
    )
    assert_allclose(table["possessions"].sort_index(), appearances["w"].sum())
    assert table["team"].str.contains(",").any()


def test_players_are_found_by_name_and_namesakes_stay_apart(season):
    names = pd.DataFrame(
        {"player_id": [1, 2, 3, 4], "name": ["Luka Dončić", "Mike James", "Mike James", None]}
    )
    idata = br.RidgeRAPM(0.3).fit(br.Stints.from_frame(season.frame, players=names), draws=0)
    assert by_id(idata)["name"].iloc[:5].tolist() == [
        "Luka Dončić",
        "Mike James",
        "Mike James",
        "4",
        "5",
    ]
    assert br.contrast(idata, "luka doncic", "2").equals(br.contrast(idata, 1, 2))
    with pytest.raises(br.InputError, match=r"Mike James \(id 2\) and Mike James \(id 3\)"):
        br.contrast(idata, "Mike James", 1)
    with pytest.raises(br.InputError, match="Did you mean Luka Dončić"):
        br.contrast(idata, "Doncic", 2)


@pytest.mark.parametrize(
    "model", [br.RidgeRAPM(), br.RidgeRAPM("learn"), br.NailRAPM(), br.RandomWalkRAPM()], ids=repr
)
def test_the_same_seed_gives_the_same_result_and_nothing_is_mutated(model, seasons):
    digest, players = seasons.digest, seasons.players.copy()
    first = model.fit(seasons, draws=20)
    again = model.fit(seasons, draws=20, random_seed=first.attrs["random_seed"])
    assert again.equals(first) and again.attrs == first.attrs
    assert not model.fit(seasons, draws=20).posterior.equals(first.posterior)
    assert seasons.digest == digest == first.attrs["stints_digest"] and seasons.players.equals(
        players
    )


def test_a_career_lists_the_seasons_played(seasons):
    idata = br.RandomWalkRAPM().fit(seasons, draws=0)
    player = br.ratings(idata, season="2001-02").index[0]
    career = br.career(idata, f"Player {player:04d}")
    assert career.index.tolist() == [
        s for s in seasons.seasons if player in seasons.select(season=s).player_ids
    ]
    assert career.loc["2001-02", "mean"] == br.ratings(idata, season="2001-02").loc[player, "mean"]
    change = br.improvement(idata, player)["mean"]
    assert change == pytest.approx(career["mean"].diff().iloc[-1])
    with pytest.raises(br.InputError, match="There is no season 1999; the seasons are 2000-01"):
        br.ranks(idata, season=1999)


def test_questions_about_time_need_a_model_over_time(fit):
    with pytest.raises(br.InputError, match="needs a model over time"):
        br.projection(fit)


def test_ratings_match_the_published_posterior(nba_season, real_data):
    idata = br.RidgeRAPM().fit(nba_season, random_seed=1)
    published = pd.read_csv(
        real_data / "published/bayesian-ridge-2022-23.csv", index_col=0
    ).sort_index()
    assert idata.attrs["penalty"] == 0.03
    assert_allclose(by_id(idata)[published.columns[:6]], published.iloc[:, :6], atol=1e-6)
    ranks, theirs = br.ranks(idata).sort_index(), published.query("possessions >= 500")
    for column in ("p_top_25", "p_top_50"):
        error = np.sqrt(2 * (theirs[column] + 1e-3) * (1 - theirs[column]) / 4000)
        assert ((ranks[column] - theirs[column]).abs() < 4.5 * error).all()


def test_offense_and_defense_follow_published_ratings(nba_season, real_data):
    table = br.ratings(br.RidgeRAPM(offense_defense=True).fit(nba_season, draws=0))
    published = pd.read_csv(real_data / "published/rapm.csv", index_col="player_id").query(
        "season == '2022-23'"
    )
    assert (
        min(table["offense"].corr(published["orapm"]), table["defense"].corr(published["drapm"]))
        >= 0.96
    )


def test_the_wnba_follows_published_ratings(real_data):
    with pytest.warns(br.DataWarning, match="83"):
        stints = br.read_stints(real_data / "wnba/2022.csv")
    table = br.ratings(br.RidgeRAPM(3000 / stints.weight.sum()).fit(stints, draws=0))
    published = pd.read_csv(real_data / "published/wnba-rapm-2022.csv", index_col=0)
    assert table["mean"].corr(published["rapm"]) >= 0.95


def test_possessions_give_the_same_means_as_stints(nba_season, real_data):
    folder = real_data / "layouts"
    possessions = br.read_stints(
        folder / "possessions-2022-23.parquet", schedule=folder / "schedule-2022-23.csv"
    )
    tables = [
        by_id(br.RidgeRAPM(0.03, offense_defense=True).fit(s, draws=0))
        for s in (possessions, nba_season)
    ]
    assert_allclose(*(table[["offense", "defense"]] for table in tables), atol=1e-8)
