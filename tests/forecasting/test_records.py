"""However a schedule is written, each game counts once and as it really ended."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import bayesrapm as br
from tests.leagues import NBA, TEAMS, scored, small_nba, spelled, wins

MODEL = br.RidgeRAPM(0.1)
DAY = pd.Timedelta(days=1)


@pytest.fixture(scope="module")
def stints():
    return small_nba()


@pytest.fixture(scope="module")
def so_far(stints):
    return stints.split(0.2)[0]


@pytest.fixture(scope="module")
def idata(so_far):
    return br.RandomWalkRAPM().fit(so_far, draws=0, progressbar=False)


@pytest.fixture(scope="module")
def games(stints, so_far):
    """The season's schedule as it stands, with the scores so far."""
    games = scored(stints.select(season="2001-02")).reset_index()
    to_come = games["date"] > so_far.games["date"].max()
    return games.assign(**games.filter(like="score").mask(to_come, axis=0))


@pytest.fixture(scope="module")
def control(idata, games):
    table = br.standings(idata, games[["date", *TEAMS]], draws=200)
    assert table["won"].to_dict() == wins(games.dropna()) and table["games"].eq(20).all()
    return table


def extra(games, days, **columns):
    """Another meeting of the first game's teams, this many days after the last game."""
    row = games[:1].assign(
        date=games["date"].max() + days * DAY, home_score=np.nan, away_score=np.nan
    )
    return row.assign(**columns)


def espn(games):
    games = pd.concat(
        [
            games.assign(season_type=2, status_type_name="STATUS_FINAL"),
            extra(games, -200, season_type=1),
            extra(games, 2, season_type=5),
            extra(games, 9, season_type=3),
            extra(games, 1, season_type=2, notes_headline="NBA Cup Championship"),
            extra(games, -30, season_type=2, status_type_name="STATUS_POSTPONED"),
        ]
    )
    stars = extra(
        games, -20, season_type=2, type_abbreviation="ALLSTAR", home_team="East", away_team="West"
    )
    games = pd.concat([spelled(games, "full"), stars], ignore_index=True)
    return games.assign(
        game_id=401_000_000 + games.index,
        season=2002,
        date=(games["date"] + DAY).dt.strftime("%Y-%m-%dT00:30Z"),
        **games.filter(regex="_score").fillna(0),
    ).rename(columns={"home_team": "home_display_name", "away_team": "away_display_name"})


def game_finder(games):
    short = spelled(games, "abbreviation")
    rows = [
        pd.DataFrame(
            {
                "TEAM_ID": games[f"{own}_team"].map(NBA["id"]),
                "TEAM_NAME": games[f"{own}_team"].map(NBA["full"]),
                "GAME_ID": games["game_id"],
                "GAME_DATE": games["date"],
                "MATCHUP": short[f"{own}_team"] + word + short[f"{other}_team"],
                "PTS": games[f"{own}_score"],
            }
        )
        for own, word, other in (("away", " @ ", "home"), ("home", " vs. ", "away"))
    ]
    return pd.concat(rows).sort_index(kind="stable")


def league_schedule(games):
    games = pd.concat(
        [games, extra(games, 3, game_id="0050100101"), extra(games, -190, game_id="0010100001")]
    )
    table = {
        "gameId": games["game_id"],
        "seasonYear": "2001-02",
        "gameStatus": 1 + 2 * games["home_score"].notna(),
    }
    table["gameDate"] = games["date"].dt.strftime("%m/%d/%Y 00:00:00")
    table["gameDateEst"] = games["date"].dt.strftime("%Y-%m-%dT00:00:00Z")
    for side in ("home", "away"):
        table[f"{side}Team_teamId"] = games[f"{side}_team"].map(NBA["id"])
        table[f"{side}Team_teamName"] = games[f"{side}_team"]
        table[f"{side}Team_score"] = games[f"{side}_score"].fillna(0)
    return pd.DataFrame(table)


def reference_site(games):
    games = spelled(
        pd.concat([games, extra(games, 2, notes="Play-In Game"), extra(games, 6)]), "full"
    )
    table = games.assign(date=games["date"].dt.strftime("%a %b %d %Y"))
    table = table[["date", "away_team", "away_score", "home_team", "home_score", "notes"]]
    return table.set_axis(
        ["Date", "Visitor/Neutral", "PTS", "Home/Neutral", "PTS", "Notes"], axis=1
    )


def by_team(games):
    rows = [
        games[["date"]].assign(team=games[own], opponent=games[other], location=place)
        for own, other, place in ((*TEAMS, "Home"), (*TEAMS[::-1], "Away"))
    ]
    return pd.concat(rows).sort_index(kind="stable")


def postponed(games):
    return games.assign(date=games["date"].mask(games.index == 20, games["date"][20] - 4 * DAY))


def exchanged(games):
    other = {"home": "away", "away": "home"}
    return games.rename(columns=lambda name: other.get(name[:4], name[:4]) + name[4:])


def cup(games):
    """Two teams' last six games are of the cup, and so a seventh is its final."""
    games = games.assign(notes="")
    for team in games.loc[0, list(TEAMS)]:
        own = games.index[games[list(TEAMS)].eq(team).any(axis=1)]
        games.loc[own[-6:], "notes"] = "NBA Cup"
    return pd.concat([games, extra(games, 1, game_id="final", notes="NBA Cup")])


SHAPES = {
    "espn": espn,
    "game finder": game_finder,
    "league schedule": league_schedule,
    "reference site": reference_site,
    "a row for each team": by_team,
    "ids": lambda games: spelled(games, "id"),
    "a day late": lambda games: games.drop(columns="game_id").assign(
        date=games["date"].mask(games["home_score"] > 0, games["date"] + DAY)
    ),
    "scores with the sides exchanged": lambda games: pd.concat(
        [exchanged(games.dropna()), games[games["home_score"].isna()]]
    ),
    "a cup with no rounds named": cup,
    "stale date": lambda games: postponed(games).drop(columns="game_id"),
    "both dates": lambda games: pd.concat(
        [postponed(games)[20:21][["date", *TEAMS]], games.drop(columns="game_id")]
    ),
    "both dates, one id": lambda games: pd.concat(
        [postponed(games)[20:21][["game_id", "date", *TEAMS]], games]
    ),
    "two ids": lambda games: pd.concat([games, games.assign(game_id="x" + games["game_id"])]),
    "end year": lambda games: games[games["home_score"].isna()].assign(season=2002),
    "renumbered": lambda games: games[games["home_score"].isna()].assign(
        game_id=lambda left: 1 + np.arange(len(left))
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_a_schedule_in_any_shape_gives_the_same_standings(idata, games, control, shape, tmp_path):
    SHAPES[shape](games).to_csv(tmp_path / "schedule.csv", index=False)
    assert_frame_equal(br.standings(idata, tmp_path / "schedule.csv", draws=200), control)


def test_a_forecast_follows_the_local_day_and_the_seasons_dates(idata, games):
    left = games[games["home_score"].isna()][["date", *TEAMS]]
    utc = spelled(left, "abbreviation").assign(
        date=(left["date"] + DAY).dt.strftime("%Y-%m-%d 02:00"), season=2002
    )
    assert_frame_equal(*(br.forecast(idata, each).reset_index(drop=True) for each in (utc, left)))


def test_a_game_at_a_neutral_site_is_both_teams_away_game(idata, games):
    game = games[games["home_score"].isna()][:1]
    rows = game_finder(game).replace(" vs. ", " @ ", regex=True)[::-1]
    turned = game.assign(home_team=game["away_team"], away_team=game["home_team"], neutral=True)
    assert_frame_equal(br.forecast(idata, rows), br.forecast(idata, turned))


@pytest.fixture(scope="module")
def flawed(stints):
    """A season whose stints miss a game, half of another and a third's winning points."""
    season = stints.select(season="2001-02")
    frame, ids = season.frame, season.games.index
    frame = frame[
        (frame["game_id"] != ids[7]) & ((frame["game_id"] != ids[9]) | (frame["period"] == 1))
    ]
    rows = frame.index[frame["game_id"] == ids[11]]
    lead = (frame["home_points"] - frame["away_points"])[rows].sum()
    frame.loc[rows[: abs(int(lead))], "away_points" if lead > 0 else "home_points"] += 1
    return frame, scored(season)


def test_games_without_a_winner_are_counted_and_scores_settle_them(flawed):
    frame, games = flawed
    idata = MODEL.fit(br.Stints.from_frame(frame), draws=0)
    with pytest.warns(br.DataWarning, match="no known winner: 3,"):
        table = br.standings(idata, games[["date", *TEAMS]])
    assert table["unknown"].sum() == 6 and table.eval("won + lost + unknown").eq(20).all()
    table = br.standings(idata, games)
    assert table["won"].to_dict() == wins(games) and not table[["unknown", "sd"]].any(axis=None)


@pytest.mark.parametrize("by_id", [True, False])
def test_scores_that_come_with_the_stints_reach_the_record(flawed, by_id, tmp_path):
    frame, games = flawed
    schedule = games if by_id else spelled(games, "full").reset_index(drop=True)
    br.write_stints(br.Stints.from_frame(frame, schedule=schedule), tmp_path / "stints.parquet")
    stints = br.concat(br.read_stints(tmp_path / "stints.parquet").split(0.9))
    br.save(MODEL.fit(stints.filter("period < 3"), draws=0), tmp_path / "fit.nc")
    table = br.standings(br.load(tmp_path / "fit.nc"), games[["date", *TEAMS]][-1:])
    assert table["won"].to_dict() == wins(games)


def test_no_score_outlasts_a_cut_in_time(flawed):
    frame, games = flawed
    stints = br.Stints.from_frame(frame, schedule=games)
    for day in games["date"].unique()[1:6]:
        assert set(stints.select(end=day).scores.index) == set(games.index[games["date"] <= day])
    assert stints.blind().scores.empty


def test_a_final_score_on_each_row_is_read_and_a_running_one_is_not(flawed):
    frame, games = flawed
    final = br.Stints.from_frame(frame.join(games.filter(like="score"), on="game_id"))
    assert_allclose(
        final.scores[["home_score", "away_score"]], games.filter(like="score").drop(games.index[7])
    )
    running = frame.groupby("game_id")[["home_points", "away_points"]].cumsum()
    stints = br.Stints.from_frame(
        frame.assign(home_score=running["home_points"], away_score=running["away_points"])
    )
    assert stints.scores.empty and "home_score" in stints.extra


def test_a_filter_does_not_change_who_won(so_far, games, control):
    idata = MODEL.fit(so_far.filter("period == 1"), draws=0)
    assert br.standings(idata, games[["date", *TEAMS]])["won"].to_dict() == control["won"].to_dict()


def test_last_nights_scores_count_before_their_stints_arrive(stints, idata, games):
    whole = scored(stints.select(season="2001-02")).reset_index()
    tonight = games["date"] == games["date"][games["home_score"].isna()].min()
    later = games.mask(tonight, whole, axis=0)
    assert br.standings(idata, later)["won"].to_dict() == wins(later.dropna())
    live = later.assign(status=np.where(tonight, "3rd Qtr", ""))
    assert br.standings(idata, live)["won"].to_dict() == wins(games.dropna())


def test_fitted_games_outside_the_regular_season_are_not_in_the_record(so_far, games):
    ids = games["game_id"][:3].tolist()
    frame = so_far.frame.replace(
        dict(zip(ids, ["0010100001", "0060100001", "0050100101"], strict=True))
    )
    table = br.standings(MODEL.fit(br.Stints.from_frame(frame), draws=0), games[3:])
    assert table["won"].to_dict() == wins(games[3:].dropna())


def test_a_visitor_has_no_place_and_its_games_count(stints, games):
    frame = stints.select(season="2001-02").frame
    visit = frame["game_id"] == frame["game_id"].iloc[0]
    frame.loc[visit, "away_team"] = "Guests"
    frame.loc[visit, [f"away_{n}" for n in range(1, 6)]] += 10_000
    season = br.Stints.from_frame(frame)
    idata, expected = MODEL.fit(season, draws=0), wins(scored(season))
    del expected["Guests"]
    for groups in (None, dict.fromkeys(NBA.index, "East")):
        table = br.standings(idata, season.games, groups=groups)
        assert table["won"].to_dict() == expected and table["p_place_1"].sum() == pytest.approx(1)


def test_unseen_visitors_are_usually_beaten_and_one_alone_is_a_slip(idata, games, control):
    days = games["date"].max() + DAY * np.arange(2, 5)
    visits = pd.DataFrame(
        {"date": days, TEAMS[0]: ["Celtics", "Celtics", "C"], TEAMS[1]: ["A", "B", "Celtics"]}
    )
    schedule = pd.concat([games[["date", *TEAMS]], visits])
    with pytest.warns(br.DataWarning, match="taken for visitors .*: 3, such as A, B, C"):
        table = br.standings(idata, schedule, random_seed=1)
    gained = (table - control).loc["Celtics"]
    assert set(table.index) == set(control.index) and gained["games"] == 3
    assert gained["mean"] == pytest.approx(3 * 0.9, abs=0.25)
    with pytest.raises(br.InputError, match="no team 'A'"):
        br.standings(idata, schedule[:-2])


def test_two_meetings_that_share_a_utc_date_are_not_lost_in_silence(idata, games):
    listed = games[["date", *TEAMS]].assign(date=games["date"] + DAY)
    meetings = listed[listed[list(TEAMS)].eq(listed.iloc[-1][list(TEAMS)]).all(axis=1)]
    listed = pd.concat([listed.drop(meetings.index[-1]), meetings[:1]])
    with pytest.warns(br.DataWarning, match="fewer games than the other teams' 20"):
        br.standings(idata, listed, draws=10)


def test_a_group_is_one_group_in_any_case(idata, games):
    groups = dict(zip(NBA["full"], ["East", "east", "West", "West", "East ", "WEST"], strict=True))
    assert (
        br.standings(idata, games, groups=groups)["group"].tolist() == ["East"] * 3 + ["West"] * 3
    )
    with pytest.raises(br.InputError, match="Celtics in two groups"):
        br.standings(idata, games, groups=groups | {"BOS": "West"})


def test_impossible_schedules_are_refused(idata, games):
    left = games[games["home_score"].isna()][["date", *TEAMS]]
    mirrored = pd.concat([left, left.set_axis(["date", *TEAMS[::-1]], axis=1)])
    for schedule, message in [
        (mirrored, "would play twice on"),
        (left.assign(date=left["date"] + pd.DateOffset(years=100)), "over 10 years after"),
        (games.assign(home_score=-3), "not a team's score"),
        (left.assign(home_team="BOS", away_team="Celtics"), "one team on both sides"),
    ]:
        with pytest.raises(br.InputError, match=message):
            br.standings(idata, schedule)
    longer = pd.concat([left.assign(date=left["date"] + 30 * n * DAY) for n in range(3)])
    with pytest.warns(br.DataWarning, match="no team had over 20 in the season before"):
        br.standings(idata, longer)


def test_a_real_season_has_its_real_record(nba_season, real_data):
    lines = pd.read_csv(
        real_data / "published/lines.csv", dtype={"game_id": str}, index_col="game_id"
    )
    margin = lines["final_margin"][nba_season.games.index]
    games = nba_season.games[["date", *TEAMS]].assign(home_score=100 + margin, away_score=100)
    table = br.standings(MODEL.fit(nba_season, draws=0), games.reset_index(drop=True))
    assert table["won"].to_dict() == wins(games)
    assert table["won"][["Bucks", "Celtics", "Nuggets", "Pistons"]].tolist() == [58, 57, 53, 17]
