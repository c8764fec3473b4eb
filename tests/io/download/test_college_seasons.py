import pandas as pd
import pytest

from bayesrapm import DataWarning, InputError, download, read_stints
from bayesrapm.cli import main


@pytest.mark.parametrize(("league", "season"), [("mbb", "2022-23"), ("wbb", 2023)])
def test_namesakes_and_opponents_without_ids_are_all_kept(college, league, season):
    schedule = college(league).schedule
    stints = download(f"ncaa-{league}", season)
    assert stints.seasons == ["2022-23"] and len(stints.player_ids) == 18
    scores = pd.DataFrame(stints.points).groupby(stints.game).sum()
    assert scores.to_numpy().tolist() == schedule[["home_score", "away_score"]].to_numpy().tolist()
    mccoys = stints.players.filter(like="MCCOY", axis=0)
    assert mccoys["name"].tolist() == ["Jo McCoy", "Jo McCoy", "Jo Mccoy"]
    assert mccoys.set_index("team")["height_in"].dropna().to_dict() == {"Ants": 70, "Bees": 81}


def test_missing_and_partial_games_are_counted(server, college):
    files = college()
    rows = files.possessions
    files.possessions = rows.query("contest_id != '177' and (contest_id != '277' or period < 3)")
    server.publish(files)
    with pytest.warns(DataWarning, match="2 of the 4 .* 1 not in .* 177.* 1 incomplete .* 277"):
        stints = download("ncaa-mbb", 2023)
    assert stints.games.index.tolist() == ["377", "477"]
    kept = stints.scores.sort_index()[["home_score", "away_score"]]
    assert (
        kept.values.tolist()
        == files.schedule.query("home_score != away_score")[list(kept)].values.tolist()
    )


def test_a_saved_season_reads_back_as_it_was(college, tmp_path):
    college()
    stints = download("ncaa-mbb", 2023, folder=tmp_path)
    again = read_stints(tmp_path / "ncaa-mbb-2022-23.parquet")
    assert again.digest == stints.digest
    assert again.players["name"].equals(stints.players["name"])


def test_tournaments_are_not_apart():
    with pytest.raises(InputError, match="comes with its tournaments"):
        download("ncaa-wbb", 2023, playoffs=True)


@pytest.mark.filterwarnings("default::bayesrapm.DataWarning")
def test_a_real_season_ends_in_a_table_with_names(server, real_data, tmp_path, capsys):
    for file in (real_data / "ncaa").iterdir():
        server.files[f"/{file.stem.removesuffix('_2010')}/{file.name}"] = file.read_bytes()
    assert main(["download", "ncaa-mbb", "2010", "--folder", str(tmp_path)]) == 0
    saved = capsys.readouterr().out.splitlines()[0]
    stints = read_stints(saved)
    assert (len(stints.games), stints.points.sum(axis=0).tolist()) == (179, [15_403, 10_811])
    assert main(["fit", saved, "--csv", str(tmp_path / "ratings.csv")]) == 0
    assert capsys.readouterr().out.count(" Family") == 25
    assert pd.read_csv(tmp_path / "ratings.csv")["name"].str.match(r"Given\d+ Family").all()
