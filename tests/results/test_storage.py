import resource
import subprocess
import sys

import pandas as pd
import pytest
import xarray as xr

import bayesrapm as br


@pytest.mark.parametrize("draws", [0, 10])
@pytest.mark.parametrize(
    "model",
    [
        br.RidgeRAPM(offense_defense=True, covariates=["a/b"], player_covariates=["age"]),
        br.NailRAPM(),
        br.RandomWalkRAPM(),
    ],
    ids=repr,
)
def test_a_result_survives_saving(model, draws, seasons, tmp_path):
    slots = seasons.frame.filter(regex=r"_\d$")
    players = seasons.players.assign(
        **{"name": "Jokić", "pts/game": 1.5, "note": None, "active": True}
    )
    stints = br.Stints.from_frame(
        seasons.frame.assign(**"p" + slots.astype(str)), players=players.rename("p{}".format)
    ).assign(**{"a/b": seasons.weight})
    idata = model.fit(stints, draws=draws)
    br.save(idata, tmp_path / "fit.nc")
    loaded = br.load(tmp_path / "fit.nc")
    xr.testing.assert_equal(loaded, idata)
    for question in (br.ratings, br.ranks, lambda fit: br.predict(fit, stints)):
        pd.testing.assert_frame_equal(question(loaded), question(idata))
    assert br.loo(loaded).elpd == br.loo(idata).elpd


@pytest.fixture
def saved(season, tmp_path):
    br.save(br.RidgeRAPM(0.1).fit(season, draws=50), tmp_path / "fit.nc")
    return tmp_path / "fit.nc"


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_a_truncated_file_is_a_clear_error(saved, share):
    saved.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(br.InputError, match=r"fit\.nc is not a whole result file: it is truncated"):
        br.load(saved)


def test_a_newer_format_and_a_foreign_file_are_clear_errors(saved):
    idata = br.load(saved)
    idata.attrs["format_version"] = 99
    br.save(idata, saved)
    with pytest.raises(br.InputError, match="format version 99, newer than the 2"):
        br.load(saved)
    xr.Dataset({"x": 1}).to_netcdf(saved, engine="h5netcdf")
    with pytest.raises(br.InputError, match="not a bayesrapm result"):
        br.load(saved)


def test_a_full_disk_leaves_the_old_file_whole(saved):
    before = saved.read_bytes()
    script = "import sys, bayesrapm as br; br.save(br.load(sys.argv[1]), sys.argv[1])"
    run = subprocess.run(
        [sys.executable, "-B", "-c", script, saved],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1 and f"Cannot write {saved}: File too large" in run.stderr
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_an_interrupt_leaves_the_old_file_whole(saved, season, monkeypatch):
    before = saved.read_bytes()

    def interrupted(_):
        raise KeyboardInterrupt

    monkeypatch.setattr("os.fsync", interrupted)
    with pytest.raises(KeyboardInterrupt):
        br.save(br.RidgeRAPM(1).fit(season), saved)
    assert saved.read_bytes() == before and list(saved.parent.iterdir()) == [saved]


def test_a_file_holds_half_of_each_factor_and_xarray_can_still_open_it(seasons, tmp_path):
    idata = br.RandomWalkRAPM().fit(seasons, draws=10, progressbar=False)
    br.save(idata, tmp_path / "fit.nc")
    raw = xr.load_datatree(tmp_path / "fit.nc", engine="h5netcdf")
    squares = sum(form["precision_cholesky"].size for form in idata["exact"].children.values())
    assert raw["packed_exact/triangles"].size < 0.52 * squares
    assert raw["posterior/career"].dtype == "float32"
    pd.testing.assert_frame_equal(br.predict(raw, seasons), br.predict(idata, seasons))


def test_long_tables_of_text_and_fractions_survive_compression(tmp_path):
    frame = br.simulate(teams=30, games=70, roster=6, random_seed=1).stints.frame
    frame = frame.replace({frame.home_team[0]: "Žalgiris 篮球"})
    frame["away_possessions"] *= 1.01
    frame["game_id"] = frame.game_id.factorize()[0]
    idata = br.RidgeRAPM(0.1).fit(br.Stints.from_frame(frame), draws=2)
    idata = br.compute_log_likelihood(idata)
    br.save(idata, tmp_path / "fit.nc")
    xr.testing.assert_equal(br.load(tmp_path / "fit.nc"), idata)
    assert not any(each.encoding for group in idata.subtree for each in group.variables.values())


def test_what_a_user_adds_to_a_closed_form_is_saved(season, tmp_path):
    idata = br.RidgeRAPM(0.1).fit(season, draws=0)
    idata["exact/0/doubled"] = 2 * idata["exact/0/location"]
    br.save(idata, tmp_path / "fit.nc")
    xr.testing.assert_equal(br.load(tmp_path / "fit.nc"), idata)
