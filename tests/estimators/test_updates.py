"""Any sequence of updates is one fit of the data as they finally stand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import bayesrapm as br
from tests.leagues import TEAMS, game_logs, scored, small_nba, spelled, wins

TRUTH = small_nba(seasons=3, games=10)
FRAME, GAMES, LOGS = TRUTH.frame, TRUTH.games, game_logs(TRUTH)
MODELS = {
    "ridge": br.RidgeRAPM(covariates=["back_to_back", "running_lead"], player_covariates=["age"]),
    "nail": br.NailRAPM(process_variance=1, persistence=0.8),
    "walk": br.RandomWalkRAPM(),
}
RIDGE = br.RidgeRAPM(0.1)
DAY = pd.Timedelta(days=1)


def rows(games):
    return FRAME[FRAME["game_id"].isin(GAMES.index[games])]


def read(frame, **options):
    return br.Stints.from_frame(frame, **{"players": TRUTH.players} | options)


def fit(model, stints):
    return model.fit(stints, draws=0, progressbar=False)


def assert_same_fit(ours, theirs, tolerance=1e-6):
    ours, theirs = (br.ratings(each).sort_index() for each in (ours, theirs))
    assert_frame_equal(ours, theirs, atol=tolerance, rtol=0)


def flawed(frame, flaw):
    """The games as a source first had them."""
    game = frame.groupby("game_id")
    if flaw == "points":
        return frame.assign(home_points=frame["home_points"] + (game.cumcount() == 2))
    if flaw == "half":
        return frame[frame["period"] <= 3]
    if flaw == "player":
        return frame.assign(home_1=frame["home_1"].mask(game.cumcount() == 0, 9000 + game.ngroup()))
    return frame.assign(neutral=True) if flaw == "site" else frame


def renumbered(frame, numbering):
    """Under other ids, or ids that start again in each file."""
    ids = pd.Series(frame["game_id"].unique())
    new = {"same": ids, "other": "espn" + ids.str[::-1], "counted": (ids.index + 1).astype(str)}
    return dict(zip(ids, new[numbering], strict=True))


readings = st.tuples(
    st.integers(0, len(GAMES) - 1),
    st.integers(1, 45),
    st.sampled_from(["none", "points", "half", "player", "site"]),
    st.sampled_from(["same", "other", "counted"]),
)


@pytest.mark.slow
@pytest.mark.filterwarnings(
    "ignore:.*given only in part", "ignore:These ids play for", "ignore::bayesrapm.SamplingWarning"
)
@pytest.mark.parametrize("name", MODELS)
@settings(max_examples=6, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(st.integers(8, 70), st.lists(readings, min_size=1, max_size=3), st.booleans(), st.randoms())
def test_any_updates_equal_one_fit_of_the_corrected_data(name, first, sequence, filtered, random):
    def choose(stints):
        return stints.filter("abs(lead) < 18").weighted("1 + (period > 3)") if filtered else stints

    def model(stints):
        return replace(MODELS[name], box_scores=game_logs(stints))

    opening = read(rows(slice(first)).assign(neutral=False))
    idata, right = fit(model(opening), choose(opening)), np.arange(len(GAMES)) < first

    def update(games, flaw, numbering):
        frame = flawed(rows(games).assign(neutral=False), flaw)
        stints = read(frame.replace({"game_id": renumbered(frame, numbering)}))
        right[games] = flaw == "none"
        return model(stints).update(idata, stints)

    for start, count, flaw, numbering in sequence:
        idata = update(np.arange(len(GAMES))[start : start + count], flaw, numbering)
    rest = np.flatnonzero(~right).tolist()
    random.shuffle(rest)
    for games in filter(len, (rest[::2], rest[1::2])):
        idata = update(games, "none", random.choice(["same", "other", "counted"]))

    whole = fit(model(TRUTH), choose(TRUTH))
    assert idata["games"].sizes["game"] == len(GAMES)
    assert_same_fit(idata, whole, 1e-4)
    tomorrow = GAMES[-3:][TEAMS].assign(date=GAMES["date"].max() + DAY)
    assert_frame_equal(br.forecast(idata, tomorrow), br.forecast(whole, tomorrow), atol=1e-2)


@pytest.fixture(scope="module")
def earlier():
    return fit(RIDGE, read(rows(slice(80))))


def test_an_update_says_what_changed(earlier):
    frame = pd.concat([rows(slice(77)), flawed(rows([77]), "points"), rows(slice(78, 82))])
    players = TRUTH.players.assign(name=TRUTH.players["name"].mask(TRUTH.players.index == 7, "Al"))
    changes = RIDGE.update(earlier, read(frame, players=players)).attrs["changes"]
    assert changes == (
        f"Games added: 2 ({GAMES.index[80]}, {GAMES.index[81]}). "
        f"Games corrected: 1 ({GAMES.index[77]}). Players added or corrected: 1 (7)."
    )
    assert "already has every game" in RIDGE.update(earlier, read(rows(slice(80)))).attrs["changes"]


def test_the_same_games_from_another_source_are_not_added_again(earlier):
    frame = spelled(rows(slice(60, None)), "full")
    slots = frame.filter(regex=r"_\d$").map(TRUTH.players["name"].str.upper().get)
    frame = frame.assign(game_id="x" + frame["game_id"], season=2003, **slots)
    assert_same_fit(RIDGE.update(earlier, br.Stints.from_frame(frame)), fit(RIDGE, TRUTH))
    late = RIDGE.update(
        earlier,
        read(
            rows(slice(70, 80)).assign(
                date=lambda f: f["date"] + DAY, game_id=lambda f: "y" + f["game_id"]
            )
        ),
    )
    assert late["games"].sizes["game"] == 80


def test_a_rematch_on_the_next_day_is_another_game():
    meetings = GAMES[GAMES["season"] == "2002-03"].reset_index().groupby(TEAMS)["game_id"].agg(list)
    first = meetings.iloc[0][0]
    teams = GAMES.loc[first, TEAMS]
    other = GAMES[(GAMES[TEAMS[0]] == teams.iloc[1]) & (GAMES[TEAMS[1]] == teams.iloc[0])].index[-1]
    rematch = FRAME[FRAME["game_id"] == other].assign(date=GAMES["date"][first] + DAY, game_id="1")
    begun = fit(RIDGE, read(FRAME[FRAME["game_id"] != other]))
    assert RIDGE.update(begun, read(rematch)).attrs["changes"] == "Games added: 1 (1)."


def test_a_new_season_may_repeat_the_last_ones_ids_and_even_its_games():
    season = rows(slice(30))
    again = season.assign(season="2001-02", date=season["date"] + pd.DateOffset(years=1))
    updated = RIDGE.update(fit(RIDGE, read(season)), read(again))
    assert_same_fit(
        updated, fit(RIDGE, read(pd.concat([season, again.assign(game_id="b" + again["game_id"])])))
    )


def test_part_of_a_game_does_not_replace_the_whole(earlier):
    with pytest.warns(br.DataWarning, match="given only in part stay as the result has them: 1,"):
        updated = RIDGE.update(earlier, read(rows([79]).query("period == 1")))
    assert_same_fit(updated, earlier)


def test_other_ids_for_the_players_or_unknown_names_for_teams_are_refused(earlier):
    frame = rows(slice(80, None))
    with pytest.raises(br.InputError, match="other players on the same teams"):
        RIDGE.update(
            earlier, br.Stints.from_frame(frame.assign(**frame.filter(regex=r"_\d$") + 5000))
        )
    renamed = read(frame.replace("Celtics", "Shamrocks"))
    with pytest.raises(br.InputError, match="no team 'Shamrocks'.*Did you mean 'Celtics'"):
        RIDGE.update(earlier, renamed)
    assert_same_fit(RIDGE.update(earlier, renamed, teams={"Shamrocks": "BOS"}), fit(RIDGE, TRUTH))


@pytest.mark.parametrize("name", MODELS)
def test_corrections_to_the_players_table_are_taken_and_kept(name, tmp_path):
    model, wrong = MODELS[name], TRUTH.players.copy()
    wrong.loc[wrong.index[:9], "birth_date"] -= pd.DateOffset(years=6)
    wrong["draft_pick"] = wrong["draft_pick"].fillna(3)
    begun = read(rows(slice(80)), players=wrong)
    mended = model.update(fit(model, begun), read(rows(slice(79, 80))))
    br.write_stints(read(FRAME, players=wrong), tmp_path / "download.parquet")
    assert_same_fit(
        model.update(mended, br.read_stints(tmp_path / "download.parquet")), fit(model, TRUTH)
    )


def test_a_later_download_corrects_an_earlier_ones_players(tmp_path):
    for name, stints in {
        "first": read(rows(slice(80)), players=TRUTH.players.assign(name="?")),
        "second": TRUTH,
    }.items():
        br.write_stints(stints, tmp_path / f"{name}.parquet")
    first, second = (br.read_stints(tmp_path / f"{name}.parquet") for name in ("first", "second"))
    assert_same_fit(RIDGE.update(fit(RIDGE, first), second), fit(RIDGE, TRUTH))


def test_logs_may_come_before_their_stints_and_only_tonights_are_needed(tmp_path):
    def model(games):
        logs = LOGS[LOGS["game_id"].isin(GAMES.index[games])].drop(columns="date")
        return br.RandomWalkRAPM(box_scores=logs)

    br.save(fit(model(slice(87)), read(rows(slice(84)))), tmp_path / "fit.nc")
    updated = model(slice(87, None)).update(
        br.load(tmp_path / "fit.nc"), read(rows(slice(84, None)))
    )
    assert updated["game_logs"].sizes["log"] == len(LOGS)
    assert_same_fit(updated, fit(model(slice(None)), TRUTH))


def test_season_totals_are_merged_too():
    totals = (
        LOGS.assign(season=LOGS["game_id"].map(GAMES["season"]))
        .groupby(["season", "player_id"])[["ast"]]
        .sum()
    )
    whole, begun = (br.NailRAPM(box_scores=each) for each in (totals, totals.drop("2002-03")))
    latest = br.NailRAPM(box_scores=totals.loc[["2002-03"]])
    updated = latest.update(fit(begun, read(rows(slice(60)))), read(rows(slice(60, None))))
    assert_same_fit(updated, fit(whole, TRUTH))
    assert_frame_equal(br.projection(updated), br.projection(fit(whole, TRUTH)), atol=1e-6)


def test_a_filter_with_a_variable_is_remembered_in_the_file(tmp_path):
    widest = 12
    close = read(rows(slice(80))).filter("abs(lead) < @widest")
    assert abs(close.lead).max() == widest - 1
    br.save(fit(RIDGE, close), tmp_path / "fit.nc")
    updated = RIDGE.update(br.load(tmp_path / "fit.nc"), TRUTH)
    assert_same_fit(updated, fit(RIDGE, TRUTH.filter(abs(TRUTH.lead) < 12)))


@pytest.mark.parametrize("keep", [lambda stints: stints.weight > 2, lambda _: "period.rank() > 9"])
def test_a_filter_that_cannot_be_run_again_must_be_given_again(keep):
    begun, later = read(rows(slice(80))), read(rows(slice(80, None)))
    idata = fit(RIDGE, begun.filter(keep(begun)))
    with pytest.raises(br.InputError, match="fitted with the filter .* Apply the same"):
        RIDGE.update(idata, later)
    parts = [each.filter(keep(each)) for each in (begun, later)]
    assert_same_fit(RIDGE.update(idata, parts[1]), fit(RIDGE, br.concat(parts)))


@pytest.mark.parametrize(
    "expression", ["period[", "period > @nothing", "1 / 0", "lambda: 1", "period['a']"]
)
def test_a_bad_filter_is_a_clear_error(expression):
    with pytest.raises(br.InputError, match="Cannot work out|one value for each"):
        TRUTH.filter(expression)


def test_your_own_back_to_backs_outlast_an_update():
    model = br.RidgeRAPM(0.1, covariates=["back_to_back"])
    frame = FRAME.assign(home_back_to_back=FRAME["home_team"] == "Nets", away_back_to_back=False)
    begun, later = read(frame).split(0.1)
    assert_same_fit(model.update(fit(model, begun), later), fit(model, read(frame)))


def test_a_score_is_kept_until_its_stints_arrive_under_another_id():
    games = scored(TRUTH)[60:]
    games.loc[games.index[5], ["home_score", "away_score"]] = 1, 99
    schedule = pd.concat([scored(TRUTH)[:60], games])
    idata = fit(RIDGE, read(FRAME[FRAME["game_id"] != games.index[5]], schedule=schedule))
    updated = RIDGE.update(idata, read(rows([65]).assign(game_id="late")))
    assert br.standings(updated, games[["date", *TEAMS]])["won"].to_dict() == wins(games)


def test_an_update_that_another_has_overtaken_is_not_saved_over_it(earlier, tmp_path):
    path = tmp_path / "fit.nc"
    br.save(earlier, path)
    one, other = (RIDGE.update(br.load(path), read(rows([n]))) for n in (80, 81))
    for each in (one, one, RIDGE.update(one, read(rows([82])))):
        br.save(each, path)
    with pytest.raises(br.InputError, match="has been updated since"):
        br.save(other, path)
    assert_allclose(br.load(path)["games"].sizes["game"], 82)
    br.save(other, tmp_path / "elsewhere.nc")
