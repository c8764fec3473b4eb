import pandas as pd
import pytest

from bayesrapm import DataWarning, InputError, download, read_stints

GAME_IDS = [f"002220000{number}" for number in range(1, 5)]


def final_scores(stints):
    return pd.DataFrame(stints.points).groupby(stints.game).sum().to_numpy().tolist()


def test_a_season_comes_with_dates_teams_and_tallies(files, capsys):
    stints, schedule = download("nba", "2022-23"), files.schedules[1:5]
    assert stints.games.index.tolist() == GAME_IDS
    assert stints.games.iloc[1][["season", "date", "home_team", "away_team"]].tolist() == [
        *["2022-23", pd.Timestamp("2022-10-19"), "Cats", "Bees"]
    ]
    assert final_scores(stints) == schedule[["home_pts", "away_pts"]].to_numpy().tolist()
    assert stints.at_home.all() and stints.game_weight.tolist() == [40] * 4
    bees = files.possessions.query("game_id == '0022200001' and offense_team_id == 20")
    assert stints.extra["home_fg3a"][stints.game == 0].sum() == bees["fg3a"].sum()
    assert not capsys.readouterr().out


def test_points_come_from_the_tallies(server, files):
    expected = download("nba", "2022-23").digest
    files.possessions.loc[[90, 120], "points"] += [52, -52]
    server.publish(files)
    assert download("nba", "2022-23").digest == expected


@pytest.mark.parametrize(
    ("league", "season", "drafted"), [("nba", 2022, 2014), ("wnba", 2023, 2015)]
)
def test_biographies_join_rosters_drafts_and_box_scores(professional, league, season, drafted):
    professional(league)
    players = download(league, season).players
    assert players.loc[1000].to_dict() == {
        "name": "Ana Žiga",
        "birth_date": pd.Timestamp(season - 27, 2, 19),
        "position": "C",
        "height_in": 83,
        "draft_year": drafted,
        "draft_pick": 41,
    }
    assert players.loc[2005].dropna().to_dict() == {"name": "Player 2005"}


def test_a_missing_draft_is_named(server, files):
    del server.files["/nba_stats_draft/draft_2015.parquet"]
    with pytest.warns(DataWarning, match="Those drafted in 2014 will look undrafted"):
        assert download("nba", 2022).players["draft_pick"].isna().all()


def test_players_from_before_the_first_draft_are_counted(professional):
    professional("nba", 1997)
    with pytest.warns(DataWarning, match=r"drafts start in 1996.*undrafted \(1 here\)"):
        download("nba", "1996-97")


def test_the_first_wnba_season_has_rosters(server, professional):
    files = professional("wnba", 1997)
    files.rosters["exp"] = "R"
    server.publish(files)
    assert download("wnba", 1997).players.loc[1000, "name"] == "Ana Žiga"


def test_only_possessions_and_a_schedule_are_needed(server, files):
    server.files = {path: server.files[path] for path in list(files.paths.values())[:2]}
    with pytest.warns(DataWarning) as caught:
        stints = download("nba", 2022)
    assert len(stints.games) == 4 and stints.players.empty
    assert [str(w.message).rpartition("). ")[2] for w in caught] == [
        "That season's players will go by their ids.",
        "No picks are given.",
    ]


def test_games_without_possessions_are_counted(server, files):
    files.possessions = files.possessions[files.possessions["game_id"] == GAME_IDS[1]]
    server.publish(files)
    with pytest.warns(DataWarning, match="NBA 2022-23: 3 of the 4 games played are missing: 3 not"):
        assert download("nba", 2022).games.index.tolist() == [GAME_IDS[1]]


def without_lineups(rows):
    return rows.assign(def_player_3=rows["def_player_3"].mask(rows["period"] == 3))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("damage", "has_score"),
    [
        (without_lineups, True),
        (lambda rows: rows.assign(off_player_1=rows["off_player_2"]), True),
        (lambda rows: rows[:-16], True),
        (lambda rows: rows[rows["period"] < 4], False),
        (lambda rows: rows[::3], False),
    ],
    ids=["a period's lineups", "a repeated player", "its end", "a period", "most rows"],
)
def test_part_of_a_game_is_never_kept(server, files, damage, has_score):
    second = files.possessions["game_id"] == GAME_IDS[1]
    remains = damage(files.possessions[second])
    files.possessions = pd.concat([files.possessions[~second], remains])
    if not has_score:
        files.schedules.loc[2, ["home_pts", "away_pts"]] = None
    server.publish(files)
    with pytest.warns(DataWarning, match=r"1 of the 4 .* 1 incomplete there \(such as 0022200002"):
        stints = download("nba", 2022)
    assert stints.games.index.tolist() == [GAME_IDS[0], *GAME_IDS[2:]]
    assert stints.left_out == {"an incomplete game": len(remains)}


def test_real_scores_are_kept_even_of_a_game_with_no_stints(server, files, tmp_path):
    files.possessions = files.possessions[files.possessions["game_id"] != GAME_IDS[1]]
    files.schedules.loc[3, "home_pts"] += 1  # a free throw that the possessions lack
    server.publish(files)
    with pytest.warns(DataWarning, match="1 of the 4 games"):
        stints = download("nba", 2022, folder=tmp_path)
    expected = files.schedules.loc[1:4, ["home_pts", "away_pts"]].to_numpy().tolist()
    for each in (stints, read_stints(tmp_path / "nba-2022-23.parquet")):
        assert each.scores.loc[GAME_IDS, ["home_score", "away_score"]].values.tolist() == expected


def test_one_possession_without_a_lineup_does_not_cost_the_game(server, files):
    files.possessions.loc[100, "off_player_1"] = None
    server.publish(files)
    with pytest.warns(DataWarning, match="1 with a missing player"):
        assert download("nba", 2022).game_weight.tolist() == [39.5, 40, 40, 40]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("league", "year", "opening", "at_home"),
    [
        ("nba", 2020, "2020-03-01", True),
        ("nba", 2020, "2020-07-30", False),
        ("wnba", 2020, "2020-07-25", False),
        ("nba", 2021, "2020-12-22", True),
        ("wnba", 2021, "2021-07-25", True),
    ],
)
def test_the_bubbles_are_neutral(professional, league, year, opening, at_home):
    professional(league, year, opening)
    for playoffs in (False, True):
        stints = download(league, year - (league == "nba"), playoffs=playoffs)
        assert set(stints.at_home) == {at_home}


def test_a_game_abroad_is_neutral(server, files):
    files.schedules.loc[2, "matchup"] = "T30 @ T20"
    server.publish(files)
    assert download("nba", 2022).at_home.tolist() == [True, False, True, True]


def test_a_range_of_seasons(server, professional):
    for year in (2021, 2022, 2023):
        professional("nba", year)
    assert download("nba", "2020-21..2022").seasons == ["2020-21", "2021-22", "2022-23"]
    assert server.statuses("/nba_stats_draft/draft_2015.parquet") == [200]


def test_playoffs_that_have_not_begun(server, files):
    files.schedules, files.possessions = files.schedules[:-1], files.possessions[:-80]
    server.publish(files)
    with pytest.raises(InputError, match="no whole playoff games of NBA 2022-23"):
        download("nba", 2022, playoffs=True)


@pytest.mark.parametrize(
    ("league", "season", "message"),
    [
        ("nfl", 2022, "league must be one of 'nba', 'wnba', 'ncaa-mbb', 'ncaa-wbb'"),
        ("nba", "2022-24", "written like 2022-23, from 1996-97 on.*got '2022-24'"),
        ("nba", "1990-91", "from 1996-97 on"),
        ("wnba", "2022-23", "written like 2022, from 1997 on"),
        ("ncaa-wbb", 2009, "from 2009-10 on"),
        ("wnba", "2022..2020", "from first to last"),
        ("wnba", "2022..9999", "WNBA 9999 season is years away"),
        ("nba", [], "at least one season"),
    ],
)
def test_bad_requests_never_reach_the_source(server, league, season, message):
    with pytest.raises(InputError, match=message):
        download(league, season)
    assert not server.answers
