"""Covariates that change game by game, against sums written out one player and day at a time."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.textbook import Solution, appearances, by_id, game_logs, net_rows, with_new_outcomes

FORM = ["recent_minutes", "recent_starts", "games_missed"]
SCALES = {"entry_sd": 2.5, "drift_sd": 1.0, "persistence": 0.9}


@pytest.fixture(scope="module")
def small():
    return br.simulate(teams=4, games=6, seasons=2, roster=7, random_seed=3).stints


class ByHand:
    def __init__(self, stints, logs):
        self.played, self.games, counts = appearances(stints), stints.games, ["ast", "blk"]
        above = []
        for row in logs.itertuples():
            league = self.faded(logs[logs.date <= row.date], row.date, 120)
            rate = league[counts] / league.minutes
            above.append(
                7 * (logs.loc[row.Index, counts].astype(float) - rate * row.minutes) / np.sqrt(rate)
            )
        self.logs = logs.assign(**pd.DataFrame(above, logs.index))

    @staticmethod
    def faded(rows, date, half_life):
        numbers = rows.select_dtypes("number").assign(games=1)
        return numbers.mul(0.5 ** ((date - rows.date).dt.days / half_life), axis=0).sum()

    def covariates(self, player, date, team=None, season=None):
        last_day = self.games.date[self.games.date < date].max()
        faded_to = date if pd.isna(last_day) else min(date, last_day + pd.Timedelta(days=201))
        played, logs = (
            t[(t.player_id == player) & (t.date < date)] for t in (self.played, self.logs)
        )
        role = self.faded(played, faded_to, 400)
        games = self.games[(self.games.season == season) & (self.games.date < date)]
        games = games[(games.home_team == team) | (games.away_team == team)]
        missed = (games.date > played.date.max()).sum() if len(played) else len(games)
        boxes = [self.faded(logs, faded_to, days) for days in (60, 700)]
        return np.r_[
            5 * (role.share - 0.25 * role.games) / (role.games + 30),
            2 * role.opening / (role.games + 30),
            np.log1p(min(missed, 10)) / 2,
            *(box[["ast", "blk"]] / (box.minutes + 400) for box in boxes),
        ]

    def columns(self, stints):
        frame, known = stints.frame, {}
        for row in self.played.itertuples():
            known[row.game_id, row.player_id] = self.covariates(
                row.player_id, row.date, row.team, row.season
            )
        return sum(
            sign
            * np.array(
                [known[pair] for pair in zip(frame.game_id, frame[f"{side}_{slot}"], strict=True)]
            )
            for side, sign in (("home", 1), ("away", -1))
            for slot in range(1, 6)
        )


def test_ratings_with_form_equal_the_dense_solve(small):
    logs = game_logs(small)
    idata = br.RidgeRAPM(0.3, player_covariates=FORM, box_scores=logs).fit(small, draws=0)
    hand, (lineups, target, weight) = ByHand(small, logs), net_rows(small)
    noise = np.mean(weight * (target - np.average(target, weights=weight)) ** 2)
    prior = np.r_[
        0, noise / np.repeat([1, 0.15], [3, 4]) ** 2, np.full(lineups.shape[1], 0.3 * weight.sum())
    ]
    rows = np.column_stack([np.ones(len(target)), hand.columns(small), lineups])
    dense = Solution.of(rows, target, weight, np.diag(prior))

    end = small.games.date.max() + pd.Timedelta(days=1)
    x = np.array([hand.covariates(player, end) for player in small.player_ids])
    share = [
        hand.faded(hand.played[hand.played.player_id == p], end, 120).share
        for p in small.player_ids
    ]
    ratings = np.column_stack([np.zeros(len(x)), x - np.average(x, 0, share), np.eye(len(x))])
    expected = [ratings @ dense.mean, np.sqrt(np.diag(ratings @ dense.covariance @ ratings.T))]
    assert_allclose(by_id(idata)[["mean", "sd"]].T, expected, atol=1e-6)
    assert_allclose(br.predict(idata, small, by="stint")["mean"], rows @ dense.mean, atol=1e-5)


@pytest.fixture(scope="module")
def logs(seasons):
    return game_logs(seasons)


@pytest.mark.parametrize("preset", [br.RidgeRAPM, br.NailRAPM, br.RandomWalkRAPM])
def test_logs_past_the_stints_reach_nothing(seasons, logs, preset):
    train, test = seasons.split()
    fits = [
        preset(box_scores=each).fit(train, draws=0)
        for each in (logs, logs[logs.date < test.games.date.min()])
    ]
    pd.testing.assert_frame_equal(*(br.predict(fit, test) for fit in fits))
    assert not np.allclose(
        br.predict(fits[0], test), br.predict(preset().fit(train, draws=0), test)
    )


def test_a_log_dated_a_day_early_does_not_explain_its_own_game(seasons, logs):
    early = logs.assign(date=logs.date - pd.Timedelta(days=1))
    tables = [
        by_id(br.RandomWalkRAPM(box_scores=t, **SCALES).fit(seasons, draws=0))
        for t in (logs, early)
    ]
    pd.testing.assert_frame_equal(*tables)


def test_logs_of_only_the_last_games_change_little_and_of_none_nothing(seasons, logs):
    train = seasons.select(season=seasons.seasons[:3])
    plain, late = (
        by_id(br.RandomWalkRAPM(box_scores=each, **SCALES).fit(train, draws=0))["mean"]
        for each in (None, logs[logs.date > train.games.date.max()])
    )
    assert_allclose(late, plain, atol=1e-9)


def test_logs_as_people_save_them_give_the_same_fit(seasons, logs, tmp_path):
    seconds = (logs.minutes * 60).round().astype(int)
    theirs = (
        logs.drop(columns="date")
        .rename(columns={"player_id": "PLAYER_ID", "minutes": "MIN"})
        .assign(
            MIN=(seconds // 60).astype(str) + ":" + (seconds % 60).astype(str),
            PLUS_MINUS=-3,
            FG_PCT=0.5,
            TEAM_ID=16100,
        )
    )
    pd.concat([theirs, theirs.head(3)]).to_csv(tmp_path / "logs.csv", sep=";", index=False)
    tables = [
        by_id(br.RidgeRAPM(0.1, box_scores=t).fit(seasons, draws=0))
        for t in (logs, tmp_path / "logs.csv")
    ]
    pd.testing.assert_frame_equal(*tables)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.assign(minutes=t.minutes * 60), "row 0, column minutes: .* in one game"),
        (lambda t: t.assign(ast=t.ast.mask(t.index == 5, -2)), "row 5, column ast"),
        (lambda t: pd.concat([t, t.head(1).assign(ast=40)]), "two different rows for one game"),
        (lambda t: t.drop(columns="minutes"), "missing column minutes"),
        (lambda t: t.assign(player_id=t.player_id + 9000), "no player in common"),
    ],
)
def test_impossible_logs_are_refused(seasons, logs, change, message):
    with pytest.raises(br.InputError, match=message):
        br.RandomWalkRAPM(box_scores=change(logs)).fit(seasons)


@pytest.mark.parametrize("sides", [False, True])
def test_a_daily_backtest_in_one_pass_equals_refitting_each_morning(sides, monkeypatch):
    stints = br.simulate(teams=6, games=8, seasons=3, roster=9, random_seed=5).stints
    rosters = appearances(stints)[["game_id", "team", "player_id"]]
    model = br.RandomWalkRAPM(
        offense_defense=sides, box_scores=game_logs(stints), terms=[br.Effect("team", sd=1)]
    )

    def forecasts():
        return br.backtest(
            {"a": model}, stints, seasons="2002-03", refit=1, rosters=rosters
        ).forecasts.loc["a"]

    with monkeypatch.context() as patch:
        patch.setattr(br.RandomWalkRAPM, "fit", None)
        quick = forecasts()
    monkeypatch.setattr("bayesrapm.evaluation.trial.daily_forecasts", lambda *_: None)
    slow = forecasts()
    assert_allclose(quick["mean"], slow["mean"], atol=1e-4 if sides else 1e-8)
    # A saved fit keeps less of the covariance of a player who has been away for a whole season.
    assert_allclose(quick["sd"], slow["sd"], atol=2e-3)
    assert (quick["sd"] - slow["sd"]).abs().median() < (1e-5 if sides else 1e-8)


def test_a_daily_forecast_reads_nothing_of_its_own_day_or_later(seasons, logs):
    day = seasons.select(season="2003-04").games.date.unique()[12]
    changed = with_new_outcomes(seasons, lambda frame: frame.date >= day)
    other_logs = logs.assign(ast=logs.ast.mask(logs.date >= day, 9))
    ours, theirs = (
        br.backtest(
            {"a": br.RandomWalkRAPM(box_scores=box)}, stints, seasons="2003-04", refit=1
        ).forecasts.loc["a"]
        for stints, box in ((seasons, logs), (changed, other_logs))
    )
    known = (seasons.games.date[ours.index] <= day).to_numpy()
    assert_allclose(ours[["mean", "sd"]][known], theirs[["mean", "sd"]][known], atol=1e-9)
    assert (ours["mean"] != theirs["mean"])[~known].all()


def test_luck_is_judged_by_the_percentages_of_those_on_court(small):
    rng, ids = np.random.default_rng(0), small.player_ids
    logs = game_logs(small).assign(
        fg3a=10, fg3m=lambda t: np.where(t.player_id % 2, 6, 2), minutes=30
    )
    tried = rng.poisson(small.possessions / 3)
    made = rng.binomial(tried, 0.4)
    stints = small.assign(
        home_fg3a=tried[:, 0], away_fg3a=tried[:, 1], home_fg3m=made[:, 0], away_fg3m=made[:, 1]
    )

    def percentage_and_volume(player, date):
        def league(day):
            sums = ByHand.faded(logs[logs.date <= day], day, 120)
            return sums.fg3m / sums.fg3a

        own = logs[(logs.player_id == player) & (logs.date < date)]
        sums = ByHand.faded(
            own.assign(above=own.fg3m - 10.0 * own.date.map(league).astype(float)), date, 1000
        )
        return league(date) + sums.above / (sums.fg3a + 250), (sums.fg3a + 5) / (sums.minutes + 50)

    last = stints.game == stints.game[-1]
    shooters = np.array([percentage_and_volume(p, stints.games.date.iloc[-1]) for p in ids])[
        stints.lineups[last]
    ]
    expected = np.average(shooters[..., 0], 2, shooters[..., 1])
    points = stints.points[last] - 0.9 * (made[last] - expected * tried[last])
    model = br.RidgeRAPM(0.3, box_scores=logs, target=br.Target("points", luck={"fg3": 0.3}))
    fitted = br.compute_log_likelihood(model.fit(stints, draws=2), by="stint").observed_data.margin
    assert_allclose(
        fitted[last], 100 * (points[:, 0] - points[:, 1]) / stints.weight[last], atol=1e-8
    )


def test_offense_and_defense_share_the_prior_of_a_net_effect():
    """On the first morning nobody has form, so the effects are still their prior."""
    league = br.simulate(teams=80, games=2, roster=6, random_seed=1).stints
    opening = league.select(end=league.games["date"].min())
    for sides in (False, True):
        model = br.RidgeRAPM(0.03, player_covariates=FORM, offense_defense=sides)
        idata = model.fit(opening, draws=0)
        terms = ["form_offense", "form_defense"] if sides else ["form"]
        variance = sum(br.effects(idata, term)["sd"] ** 2 for term in terms)
        assert_allclose(variance, 1, rtol=0.25)


def test_update_knows_who_played_on_the_results_last_day(seasons):
    games = seasons.games
    night = games.loc[games["home_back_to_back"].astype(bool), "date"].max()
    model = br.RandomWalkRAPM(scales=SCALES, covariates=["back_to_back"])
    earlier = model.fit(seasons.select(end=night - pd.Timedelta(days=1)), draws=0)
    alone = seasons.select(start=night, end=night).frame.filter(regex="^(?!.*back_to_back)")
    updated = model.update(earlier, br.read_stints(alone, players=seasons.players))
    refit = model.fit(seasons.select(end=night), draws=0)
    assert_allclose(by_id(updated)["mean"], by_id(refit)["mean"], atol=1e-8)
