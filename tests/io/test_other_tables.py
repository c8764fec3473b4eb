"""Logs, totals, outside ratings, lines and players tables, as people hold them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import bayesrapm as br
from bayesrapm.io.game_logs import read_box_scores
from tests.leagues import TEAMS, game_logs, small_nba, spelled

STINTS = small_nba()
LOGS = game_logs(STINTS)
NAMES = STINTS.players["name"]


def forecasts(entrant, stints=STINTS):
    return br.backtest({"it": entrant}, stints, resamples=10).forecasts.loc["it", "mean"]


@pytest.mark.parametrize(
    "columns",
    [
        {"teamId": 9001, "Number": 22, "VIDEO_AVAILABLE": 1},
        {"EFF": 7, "impact": np.arange(len(LOGS)) % 5 - 1},
    ],
)
def test_only_what_a_player_did_is_a_count(columns):
    assert read_box_scores(LOGS.assign(**columns)).counts == ["ast"]


@pytest.mark.parametrize("mark", [-1, "DNP", "Did Not Dress"])
def test_a_game_not_played_is_no_row(mark):
    absent = LOGS[:4].assign(player_id=[901, 902, 903, 904], minutes=mark, ast=mark)
    logs = read_box_scores(pd.concat([absent, LOGS]).astype("str"))
    assert len(logs) == len(LOGS) and logs.table["ast"].sum() == LOGS["ast"].sum()


def test_logs_by_name_or_under_other_ids_give_the_same_fit():
    def means(logs):
        return br.ratings(br.RidgeRAPM(0.1, box_scores=logs).fit(STINTS, draws=0))["mean"]

    others = dict(zip(STINTS.games.index, np.roll(STINTS.games.index, 17), strict=True))
    for logs in (
        LOGS.assign(player_id=LOGS["player_id"].map(NAMES)),
        LOGS.replace({"game_id": others}),
    ):
        assert_allclose(means(logs), means(LOGS))


def test_a_word_among_a_logs_counts_is_refused_unless_the_game_was_not_played():
    logs = pd.DataFrame({"GAMEID": "1", "PERSONID": [1, 2, 3, 4], "TEAMID": 9001, "AST": 2})
    logs = logs.assign(MIN=[30, 20, 10, 0], PTS=["9", "7", "5", "-"])
    assert read_box_scores(logs).counts == ["AST", "PTS"]
    with pytest.raises(br.InputError, match="column PTS: '#DIV/0!' is not a number"):
        read_box_scores(logs.replace("7", "#DIV/0!"))


@pytest.mark.parametrize("whole", ["TOT", "2TM", None])
def test_a_traded_players_total_is_not_added_to_its_parts(whole):
    rows = [
        ("BOS", 11, 300, 0.4, 20, 140),
        ("LAL", 12, 200, 0.5, 10, 100),
        (whole, 0, 500, 0.44, 30, 240),
    ]
    table = pd.DataFrame(rows, columns=["Tm", "TEAM_ID", "MIN", "FG_PCT", "AST", "PTS"])
    table = table.assign(PLAYER_ID=7, season="2000-01", PLAYER_AGE=30).dropna(axis=1)
    assert read_box_scores(table).to_dict("records") == [{"pts": 240, "minutes": 500, "AST": 30}]


@pytest.fixture(scope="module")
def ratings():
    table = pd.DataFrame(
        {"season": "2000-01", "player_id": STINTS.select(season="2000-01").player_ids}
    )
    return table.assign(rating=np.random.default_rng(0).normal(size=len(table)))


def test_outside_ratings_may_be_by_name_and_a_slip_is_reported(ratings):
    names = NAMES.map(
        lambda name: (
            "Đorđe " + name[7:].translate(str.maketrans("0123456789", "ćaeiklmnop")) + "ović"
        )
    )
    stints = br.Stints.from_frame(STINTS.frame, players=names.reset_index())
    plain = ratings["player_id"].map(names).str.replace("ć", "c").str.replace("Đorđe", "DORDE")
    named = ratings.drop(columns="player_id").assign(Name=plain)
    assert_allclose(forecasts(named, stints), forecasts(ratings))
    with pytest.warns(br.DataWarning, match="name 1 players who are not in the stints"):
        forecasts(named.assign(Name=plain.mask(plain.index == 3, plain + "h")), stints)


def test_an_outside_rating_for_all_teams_outranks_its_parts(ratings):
    parts = pd.concat([ratings.assign(team="TOT"), ratings[:5].assign(team="BOS", rating=9)])
    assert_allclose(forecasts(parts), forecasts(ratings))


@pytest.fixture(scope="module")
def lines():
    margin = np.random.default_rng(0).integers(-9, 10, len(STINTS.games)).astype(float)
    return STINTS.games[["date", *TEAMS]].assign(margin=margin)


def test_lines_are_matched_by_date_and_teams(lines):
    expected = lines["margin"][STINTS.games["season"] == "2001-02"]
    written = spelled(lines, "abbreviation").assign(
        margin=lines["margin"].astype("str").replace("0.0", "PK")
    )
    old = written[:9].assign(
        date=pd.Timestamp("1990-01-01"), home_team=[f"Club {n}" for n in range(9)]
    )
    for table in (
        pd.concat([old, written], ignore_index=True),
        written.set_axis(pd.Index(4000 + np.arange(len(lines)), name="game_id")),
    ):
        assert forecasts(table).to_dict() == expected.to_dict()
    renamed = lines.replace("Nets", "Netz").reset_index(drop=True)
    with pytest.raises(br.InputError, match="forecasts table: There is no team 'Netz'"):
        forecasts(renamed)
    assert (
        forecasts(br.OutsideForecasts(renamed, teams={"Netz": "Nets"})).to_dict()
        == expected.to_dict()
    )


def test_remarks_beside_lines_are_no_forecast_and_neither_is_infinity(lines):
    assert forecasts(lines.assign(remarks="checked")).equals(forecasts(lines))
    with pytest.raises(br.InputError, match="'inf' is not a game's margin"):
        br.OutsideForecasts(lines.replace({"margin": {3: np.inf}}))


@pytest.mark.parametrize(("sign", "side"), [(1, "visitor"), (-1, "home team")])
def test_spreads_without_a_sign_are_refused(lines, sign, side):
    with pytest.raises(br.InputError, match=f"no {side} is ever favoured"):
        br.OutsideForecasts(lines.assign(margin=sign * lines["margin"].abs()))


def test_a_player_listed_twice_has_both_rows_details_and_no_contradicted_one():
    ids = STINTS.player_ids[[0, 0, 1, 1]]
    table = pd.DataFrame(
        {"player_id": ids, "name": [None, "Al", "Bo", "Bo"], "position": ["G", None, "F", "C"]}
    )
    with pytest.warns(br.DataWarning, match=f"1 players are listed twice.*position of {ids[2]}"):
        players = br.Stints.from_frame(STINTS.frame, players=table).players
    assert players.fillna("").to_numpy().tolist() == [["Al", "G"], ["Bo", ""]]


def test_margins_alone_give_the_net_ratings_and_nothing_that_needs_points(tmp_path):
    frame = STINTS.frame
    stints = br.Stints.from_frame(
        frame.drop(columns=["home_points", "away_points"]).assign(PLUS_MINUS=STINTS.margin)
    )
    br.write_stints(stints, tmp_path / "stints.csv")
    again = br.read_stints(tmp_path / "stints.csv", players=STINTS.players)
    assert_frame_equal(
        *(br.ratings(br.RidgeRAPM(0.1).fit(each, draws=0)) for each in (again, STINTS))
    )
    with pytest.raises(br.InputError, match="only margins"):
        br.RidgeRAPM(offense_defense=True).fit(again)
    with pytest.raises(br.InputError, match="margins are too large"):
        br.Stints.from_frame(stints.frame.assign(margin=STINTS.target))


def test_ids_are_the_lineups_and_the_names_beside_them_are_kept():
    frame = STINTS.frame
    slots = frame.filter(regex=r"_\d$")
    named = {
        f"{name[:4].title()}Player{name[-1]}Name": column.map(NAMES)
        for name, column in slots.items()
    }
    stints = br.Stints.from_frame(
        frame.rename(
            columns={"home_points": "PointsScoredHome", "away_points": "PointsScoredAway"}
        ).assign(**named)
    )
    assert stints.digest == STINTS.digest and stints.players["name"].sort_index().equals(
        NAMES[STINTS.player_ids]
    )
    lists = {
        f"{side}_player_ids": slots.filter(like=side).to_numpy().tolist()
        for side in ("home", "away")
    }
    listed = frame.drop(columns=slots.columns).assign(
        home_players="a, b", away_players="c, d", **lists
    )
    assert br.Stints.from_frame(listed).digest == STINTS.digest


def test_the_sound_rows_of_a_faulty_table_can_be_fitted():
    frame = STINTS.frame
    frame.loc[::8, "home_2"] = frame["home_1"]
    with pytest.raises(br.InputError, match="raise max_left_out"):
        br.Stints.from_frame(frame)
    with pytest.warns(br.DataWarning, match="a repeated player"):
        assert len(br.Stints.from_frame(frame, max_left_out=0.2)) == len(frame) - len(frame[::8])


def test_tables_that_cannot_be_stints_say_what_they_are(tmp_path):
    (tmp_path / "stints.txt").write_text('{"(1, 2, 3)": [25, 28]}')
    with pytest.raises(br.InputError, match="stints.txt: this is JSON"):
        br.read_stints(tmp_path / "stints.txt")
    with pytest.raises(br.InputError, match="opponents' five are needed"):
        br.Stints.from_frame(
            pd.DataFrame({"team": ["A"], "lineup": "1-2-3-4-5", "poss": 9, "pts": 9})
        )


def test_a_schedule_that_is_out_of_step_with_the_lineups_is_reported():
    schedule = STINTS.games[["date", *TEAMS]].set_axis(
        pd.Index(np.roll(STINTS.games.index, 1), name="game_id")
    )
    with pytest.warns(br.DataWarning, match="lineups contradict the schedule's teams"):
        br.Stints.from_frame(
            STINTS.frame.drop(columns=["season", "date", *TEAMS]), schedule=schedule
        )
