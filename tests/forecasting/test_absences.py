"""Who is out, and for which games."""

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import bayesrapm as br


@pytest.fixture(scope="module")
def games(schedule):
    return schedule[schedule["home_team"] == "Team 01"][:2]


@pytest.fixture(scope="module")
def roster(walk, games):
    minutes = br.expected_minutes(walk, games[:1]).reset_index()
    return minutes[minutes["team"] == "Team 01"][["team", "name"]].reset_index(drop=True)


def minutes(walk, games, name, **options):
    table = br.expected_minutes(walk, games, **options)
    return table["minutes"].where(table["name"] == name).groupby("game_id").sum().gt(0).tolist()


def test_a_status_of_out_is_as_out(walk, games, roster):
    star = roster["name"][0]
    statuses = roster.assign(
        status=["OUT (knee)", "Questionable", *["Available"] * (len(roster) - 2)]
    )
    assert_frame_equal(
        br.forecast(walk, games, statuses), br.forecast(walk, games, roster, out=star)
    )
    assert_frame_equal(br.forecast(walk, games, statuses[:1]), br.forecast(walk, games, out=star))
    with pytest.raises(br.InputError, match="row 0, column status: 'Maybe' does not say"):
        br.forecast(walk, games, roster.assign(status="Maybe"))
    with pytest.raises(br.InputError, match="again, with another team or other minutes or status"):
        br.forecast(walk, games, pd.concat([statuses, roster.assign(status="Active")]))


def test_a_dated_row_applies_on_its_day(walk, games, roster):
    star, days = roster["name"][0], games["date"].tolist()
    dated = pd.concat([roster[1:].assign(date=days[0]), roster.assign(date=days[1])])
    assert minutes(walk, games, star, rosters=dated) == [False, True]
    assert minutes(walk, games, star, rosters=dated.assign(game_id="elsewhere")) == [False, True]
    with pytest.raises(br.InputError, match="none of its rows applies"):
        br.forecast(walk, games, roster.assign(date="1999-01-01"))


@pytest.mark.parametrize("label", ["2002-03", 2002, 2003])
def test_a_rosters_season_may_be_either_of_its_years(walk, games, roster, label):
    assert (
        minutes(walk, games, roster["name"][0], rosters=roster[1:].assign(season=label))
        == [False] * 2
    )


def test_a_dict_says_of_each_player_whether_they_are_out(walk, games, roster):
    first, second = roster["name"][:2]
    for out in ({first: True, second: False}, {first: "Doubtful", second: "probable"}):
        assert_frame_equal(br.forecast(walk, games, out=out), br.forecast(walk, games, out=first))
    with pytest.raises(br.InputError, match="True, False or a status.*got 0.5"):
        br.forecast(walk, games, out={first: 0.5})


def test_an_absence_that_changes_nothing_is_reported(walk, schedule, games, roster):
    others = schedule[(schedule[["home_team", "away_team"]] != "Team 01").all(axis=1)][:1]
    with pytest.warns(br.DataWarning, match=f"changes nothing that {roster['name'][0]}"):
        br.forecast(walk, others, out=roster["name"][0])


def test_a_term_that_reads_what_a_schedule_lacks_says_so(halves, games):
    class Late(br.Term):
        def columns(self, stints):
            return stints.extra["period"] > 3

    idata = br.RidgeRAPM(0.1, terms=[Late(sd=1)]).fit(halves[0], draws=0)
    with pytest.raises(br.InputError, match="The term late reads .* 'period'"):
        br.forecast(idata, games)
