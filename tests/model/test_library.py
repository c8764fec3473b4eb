"""What the ready-made terms make of awkward stints, and how their scales are learned."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import bayesrapm as br
from tests import planted
from tests.textbook import by_id, edited

MODELS = [br.RidgeRAPM, br.NailRAPM, br.RandomWalkRAPM]


def test_a_neutral_site_has_no_arena(season):
    stints = edited(season, lambda frame: frame.assign(neutral=frame.home_team == "Team 01"))
    idata = br.RidgeRAPM(terms=[br.Effect("home_team", name="arena")]).fit(stints, draws=0)
    assert sorted(br.effects(idata, "arena").index) == [f"Team 0{n}" for n in range(2, 7)]


def test_any_pair_of_columns_is_an_effect_and_an_empty_cell_has_none(season):
    frame = season.frame
    coaches = {f"{s}_coach": frame[f"{s}_team"].replace("Team 01", None) for s in planted.SIDES}

    class Coach(br.Term):
        def columns(self, stints):
            return planted.team_columns(frame).drop(columns="Team 01")

    fits = [
        br.RidgeRAPM(0.1, terms=[term]).fit(season.assign(**coaches), draws=0)
        for term in (br.Effect("coach", sd=2), Coach(sd=2))
    ]
    assert_allclose(*(br.effects(idata, "coach") for idata in fits))


@pytest.mark.parametrize("model", MODELS)
def test_terms_with_no_coefficients_change_nothing(model, seasons):
    stints = seasons.assign(referee=None)
    terms = [br.Pairs(1e9, sd=1), br.Effect("referee", sd=1)]
    fits = [model(penalty=0.1, terms=t).fit(stints, draws=0) for t in (terms, [])]
    assert_allclose(*(br.predict(idata, stints) for idata in fits), rtol=1e-4)


def test_pooling_by_team_follows_players_and_finds_them_better():
    """Each team's players are better or worse together, as in college."""
    league = br.simulate(teams=30, games=20, roster=10, random_seed=1)
    last = league.stints.frame.melt("game_id", league.stints.frame.filter(regex=r"_\d$").columns)
    games = league.stints.games.loc[last.game_id]
    last["team"] = np.where(last.variable.str.startswith("home"), games.home_team, games.away_team)
    team = last.sort_values("game_id").groupby("value").team.last()
    level = np.random.default_rng(0).normal(0, 4, 30)[team.factorize()[0]]
    stints = planted.planted(league.stints, level[league.stints.lineups].sum(2) @ [1, -1])
    stints.players["club"] = team
    plain, pooled, listed = (
        by_id(br.RidgeRAPM("evidence", terms=terms).fit(stints, draws=0))["mean"]
        for terms in ([], [br.Group("team")], [br.Group("club")])
    )
    assert_allclose(pooled, listed, atol=1e-8)
    truth = league.ratings + level
    assert (pooled - truth).std() < 0.9 * (plain - truth).std()


@pytest.mark.parametrize(
    ("prior", "law"),
    [(None, stats.expon(scale=2)), (br.Prior("HalfNormal", sigma=0.7), stats.halfnorm(scale=0.7))],
    ids=["default", "given"],
)
def test_a_learned_sd_is_the_mode_of_its_logs_posterior(season, prior, law):
    def fit(sd):
        return br.RidgeRAPM(0.1, terms=[br.Pairs(600, sd=sd)]).fit(season, draws=0).attrs

    sds = fit(prior)["pairs_sd"] * np.exp([-0.1, 0, 0.1])
    evidence = [fit(sd)["log_marginal_likelihood"] for sd in sds]
    assert np.argmax(evidence + law.logpdf(sds) + np.log(sds)) == 1


@pytest.mark.parametrize(
    ("term", "complaint"),
    [
        (br.Effect("coach"), "needs the columns home_coach and away_coach, or one named coach"),
        (br.Group("position"), "needs a column position in the players table, which has name"),
        (br.Effect("team", sd=-1), "sd of team must be a positive number"),
        (br.Effect("team", drift_sd=1), 'needs over_time="drift"'),
        (br.Effect("team", name="rating"), "'rating' is taken"),
    ],
)
def test_a_term_that_cannot_work_says_why(season, term, complaint):
    with pytest.raises(br.InputError, match=complaint):
        br.RidgeRAPM(terms=[term]).fit(season)


def test_a_term_of_ones_own_reads_the_fits_players_table_in_forecasts(season):
    class Drafted(br.Term):
        def columns(self, stints):
            drafted = stints.players["draft_pick"].notna()[stints.player_ids].to_numpy()
            return ["drafted"], drafted[stints.lineups].sum(2) @ [[1], [-1]]

    idata = br.RidgeRAPM(terms=[Drafted()]).fit(season, draws=0)
    bare = br.Stints.from_frame(season.frame)
    assert_allclose(br.predict(idata, bare), br.predict(idata, season))


def test_asking_for_pairs_when_none_played_enough_says_so(season):
    idata = br.RidgeRAPM(0.1, terms=[br.Pairs(1e9, sd=1)]).fit(season, draws=0)
    with pytest.raises(br.InputError, match="No pair reached the min_possessions"):
        br.effects(idata, "pairs")
