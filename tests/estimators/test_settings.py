import numpy as np
import pytest

import bayesrapm as br
from tests.textbook import edited

NORMAL = br.Prior("Normal", mu=0, sigma=1)


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (br.RidgeRAPM, {"penalty": 0}, "positive number, or the prior is improper; got 0"),
        (br.RidgeRAPM, {"penalty": -1.5}, "got -1.5"),
        (br.RidgeRAPM, {"penalty": np.nan}, "got nan"),
        (br.RidgeRAPM, {"penalty": "best"}, "one of validation, evidence, learn"),
        (br.RidgeRAPM, {"penalty": (1, 2)}, "two with offense_defense=True"),
        (
            br.RidgeRAPM,
            {"priors": {"sd": NORMAL}},
            "No prior named 'sd'. The valid names are rating, sigma",
        ),
        (br.RidgeRAPM, {"priors": {"sigma": 3}}, "must be like Prior"),
        (br.RidgeRAPM, {"penalty": 1, "priors": {"penalty": NORMAL}}, 'needs penalty="learn"'),
        (br.RidgeRAPM, {"likelihood": "cauchy"}, "one of 'normal', 'student_t'"),
        (br.RidgeRAPM, {"likelihood": "poisson"}, "needs offense_defense=True"),
        (br.RidgeRAPM, {"half_life": 0}, "half_life must be a positive number"),
        (br.RidgeRAPM, {"covariates": ["period", br.Covariate("period")]}, "must not repeat"),
        (br.NailRAPM, {"penalty": "evidence"}, "penalty must be a positive number"),
        (br.NailRAPM, {"process_variance": -1}, "process_variance must be"),
        (br.NailRAPM, {"newcomer_variance": 0}, "newcomer_variance must be a positive"),
        (br.RandomWalkRAPM, {"persistence": 1.2}, "between 0.5 and 1"),
        (br.RandomWalkRAPM, {"entry_sd": 0}, "entry_sd must be a positive"),
        (br.RandomWalkRAPM, {"entry_sd": 2, "penalty": 0.1}, "give one of them"),
    ],
)
def test_a_bad_setting_is_refused_at_once(model, settings, message):
    with pytest.raises(br.InputError, match=message):
        model(**settings)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (br.RidgeRAPM(likelihood="student_t"), {}, 'not conjugate. Use engine="pymc"'),
        (
            br.NailRAPM(priors={"rating": br.Prior("StudentT", nu=4)}),
            {},
            'prior on rating is not conjugate. Use engine="pymc"',
        ),
        (
            br.RidgeRAPM(priors={"penalty": br.Prior("HalfNormal", sigma=NORMAL)}),
            {},
            'prior on penalty has priors of its own.*engine="pymc"',
        ),
        (
            br.RidgeRAPM(priors={"sigma": br.Prior("Nromal")}),
            {"engine": "pymc"},
            "names no PyMC distribution",
        ),
        (br.RidgeRAPM(covariates=["altitude"]), {}, "No covariate named 'altitude'.*period"),
        (
            br.RidgeRAPM(player_covariates=["wingspan"]),
            {},
            "No player covariate named 'wingspan'. Available: age",
        ),
        (br.RidgeRAPM(prior_mean={"nobody": 1}), {}, "none of its ids is in the stints"),
        (br.RidgeRAPM(prior_mean={1: np.nan}), {}, "must hold numbers; got nan for player 1"),
        (br.NailRAPM(prior_variance={1: 2, 2: 0}), {}, "must be positive; got 0.0 for player 2"),
        (br.RidgeRAPM(), {"engine": "stan"}, "engine must be one of 'exact', 'pymc'"),
        (br.RidgeRAPM(), {"draws": -1}, "draws must be a whole number"),
        (br.RidgeRAPM(), {"draws": 10**8}, "need about .* GB.*Ask for fewer draws"),
    ],
)
def test_a_fit_that_cannot_be_done_says_why(season, model, options, message):
    with pytest.raises(br.InputError, match=message):
        model.fit(season, **options)


def test_with_too_few_games_to_validate_the_usual_prior_decides(season):
    idata = br.RidgeRAPM().fit(season.select(games=season.games.index[:5]), draws=0)
    assert idata.attrs["raw_penalty"] == pytest.approx(4000, rel=0.1)


def test_the_default_prior_is_sane_from_the_first_weeks_of_real_seasons(nba):
    for label in nba.seasons:
        season = nba.select(season=label)
        for games in (40, 60, 100, 200, 400, 700):
            idata = br.RidgeRAPM().fit(season.select(games=season.games.index[:games]), draws=0)
            assert 1.8 < idata.attrs["prior_sd"] < 4, (label, games)
        assert br.RidgeRAPM().fit(season, draws=0).attrs["penalty"] == 0.03


def test_enough_games_overrule_the_usual_prior():
    stints = br.simulate(teams=12, games=50, entry_sd=7, random_seed=1).stints
    usual, flat = (
        br.RidgeRAPM(how).fit(stints, draws=0).attrs["prior_sd"] for how in (None, "evidence")
    )
    assert flat > 5.5 and usual == pytest.approx(flat, rel=0.1)


@pytest.mark.parametrize("model", [br.RidgeRAPM, br.NailRAPM, br.RandomWalkRAPM])
def test_a_penalty_that_erases_every_rating_warns(season, model):
    meant = 3000 / season.weight.sum()
    with pytest.warns(br.DataWarning, match=f"For 3000 on raw possessions, give {meant:.3g}"):
        model(penalty=3000).fit(season, draws=0)


@pytest.mark.parametrize("model", [br.RidgeRAPM, br.NailRAPM])
def test_a_fitted_pair_of_penalties_can_be_given_back(season, model):
    first = br.RidgeRAPM(offense_defense=True).fit(season, draws=0)
    again = model(first.attrs["penalty"], offense_defense=True)
    assert "penalty=" in repr(again)
    columns = ["offense", "defense", "sd"]
    np.testing.assert_allclose(br.ratings(again.fit(season))[columns], br.ratings(first)[columns])


def test_a_generator_is_as_good_as_a_seed():
    leagues = [br.simulate(teams=4, games=4, random_seed=np.random.default_rng(1)) for _ in "ab"]
    assert leagues[0].stints.digest == leagues[1].stints.digest
    fits = [
        br.RidgeRAPM().fit(leagues[0].stints, random_seed=np.random.default_rng(1)) for _ in "ab"
    ]
    assert fits[0].posterior.equals(fits[1].posterior)


@pytest.mark.parametrize("model", [br.RidgeRAPM("evidence"), br.RandomWalkRAPM()], ids=repr)
def test_a_search_that_stops_short_says_so(model, monkeypatch):
    stints = br.simulate(teams=8, games=40, seasons=2, entry_sd=9, random_seed=1).stints
    monkeypatch.setattr("bayesrapm.exact.tuning.MOST_PASSES", 1)
    with pytest.warns(br.SamplingWarning, match="stopped short of its most probable value"):
        model.fit(stints, draws=0)


def test_a_frame_or_a_table_without_points_cannot_be_fitted(season):
    with pytest.raises(br.InputError, match="Expected Stints.*got DataFrame"):
        br.RidgeRAPM().fit(season.frame)
    with pytest.raises(br.InputError, match="needs the columns home_points"):
        br.RidgeRAPM().fit(season.blind())


def test_years_of_stints_with_no_season_column_are_not_taken_for_one_season(seasons):
    with pytest.raises(br.InputError, match="span more than a year. Add a season column"):
        br.RandomWalkRAPM().fit(edited(seasons, lambda frame: frame.drop(columns="season")))


@pytest.mark.parametrize("model", [br.RidgeRAPM(), br.NailRAPM(), br.RandomWalkRAPM()], ids=repr)
def test_too_many_players_are_refused_with_the_memory_needed(season, model):
    def strangers(frame):
        slots = frame.filter(regex=r"_\d$").columns
        frame[slots] = np.arange(len(frame) * 10).reshape(-1, 10)
        return frame

    for call in (model.fit, model.build):
        with pytest.raises(br.InputError, match=r"would need about [\d.]+ GB. The limit is 15,000"):
            call(br.Stints.from_frame(strangers(season.frame)))


def test_models_over_time_need_no_biographies_dates_or_teams(seasons):
    bare = br.Stints.from_frame(seasons.frame.drop(columns=["date", "home_team", "away_team"]))
    for model in (br.NailRAPM(), br.RandomWalkRAPM()):
        idata = model.fit(bare.select(season=bare.seasons[:3]), draws=0)
        assert (
            br.coverage(idata, bare.select(season="2003-04"), by="game").loc[0.9, "coverage"] > 0.8
        )


def test_validation_that_finds_no_minimum_does_not_call_everyone_average():
    league = br.simulate(games=4, random_seed=0)
    idata = br.RidgeRAPM().fit(league.stints, draws=0)
    assert idata["validation"].mse.to_series().idxmin() == 10
    table = br.ratings(idata)
    assert league.ratings[table.index].between(table["lower"], table["upper"]).mean() > 0.8


def test_a_whole_season_takes_the_best_penalty_of_validation_however_unusual():
    stints = br.simulate(teams=26, games=80, roster=7, entry_sd=7, random_seed=1).stints
    idata = br.RidgeRAPM().fit(stints, draws=0)
    assert idata.attrs["prior_sd"] > 4
    assert idata.attrs["penalty"] == idata["validation"]["mse"].idxmin()
