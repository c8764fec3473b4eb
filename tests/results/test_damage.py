"""Files that are damaged or foreign, saves that are cut short, and awkward names."""

import resource
import signal
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayesrapm as br

BLOCK = 4096


@pytest.fixture(scope="module")
def stints():
    return br.simulate(teams=4, games=6, seasons=2, roster=7, random_seed=4).stints


@pytest.fixture(scope="module")
def idata(stints):
    return br.RidgeRAPM(0.1).fit(stints, draws=20, random_seed=1)


def test_any_zeroed_block_is_refused_or_harmless(idata, tmp_path):
    br.save(idata, tmp_path / "fit.nc")
    whole, refused = (tmp_path / "fit.nc").read_bytes(), 0
    for start in range(0, len(whole), BLOCK):
        damaged = bytearray(whole)
        damaged[start : start + BLOCK] = bytes(len(whole[start : start + BLOCK]))
        (tmp_path / f"{start}.nc").write_bytes(damaged)
        try:
            loaded = br.load(tmp_path / f"{start}.nc")
        except br.InputError as error:
            assert "is not a whole result file" in str(error)
            refused += 1
        else:
            xr.testing.assert_identical(loaded, br.load(tmp_path / "fit.nc"))
    assert refused > 10


def test_a_full_disk_on_the_command_line_is_one_line_of_error(stints, tmp_path):
    br.write_stints(stints, tmp_path / "stints.parquet")
    run = subprocess.run(
        [sys.executable, "-B", "-m", "bayesrapm", "fit", "stints.parquet", "--out", "fit.nc"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert run.returncode == 1 and "Cannot write fit.nc" in run.stderr
    assert "Traceback" not in run.stderr and len(list(tmp_path.iterdir())) == 1


def test_ctrl_c_stops_a_save_even_if_a_library_swallows_it(idata, tmp_path, monkeypatch):
    render = xr.DataTree.to_netcdf

    def swallowing(*arguments, **options):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        return render(*arguments, **options)

    monkeypatch.setattr(xr.DataTree, "to_netcdf", swallowing)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        br.save(idata, tmp_path / "fit.nc")
    signal.signal(signal.SIGINT, before)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("kind", ["arviz", "classic", "lookalike"])
def test_a_foreign_file_is_refused(kind, tmp_path):
    path = tmp_path / "other.nc"
    if kind == "arviz":
        az.from_dict({"posterior": {"x": np.zeros((2, 5))}}).to_netcdf(path, engine="h5netcdf")
    elif kind == "classic":
        xr.Dataset({"x": 1}).to_netcdf(path, engine="scipy")
    else:
        attrs = {"format_version": 1, "structure": "[]"}
        xr.Dataset(attrs=attrs).to_netcdf(path, engine="h5netcdf")
    with pytest.raises(br.InputError, match="other.nc is (not a whole result|a netCDF file, but)"):
        br.load(path)


def test_a_name_with_a_nul_is_saved(stints, tmp_path):
    named = replace(stints, players=stints.players.assign(name="Nul\0l"))
    br.save(br.RidgeRAPM(0.1).fit(named, draws=0), tmp_path / "fit.nc")
    assert br.ratings(br.load(tmp_path / "fit.nc"))["name"].str.fullmatch("Nul.?l").all()


def test_a_players_column_may_be_called_given_name(stints, tmp_path):
    stints = replace(stints, players=stints.players.assign(**{"given name": "Ann"}))
    model, (first, second) = br.NailRAPM(), (stints.select(season=s) for s in stints.seasons)
    br.save(model.fit(first, draws=0), tmp_path / "fit.nc")
    updated = model.update(br.load(tmp_path / "fit.nc"), second, draws=0)
    pd.testing.assert_frame_equal(br.ratings(updated), br.ratings(model.fit(stints, draws=0)))


def test_groups_have_arvizs_attributes(idata):
    full = br.sample_posterior_predictive(br.compute_log_likelihood(idata))
    groups = ("posterior", "constant_data", "log_likelihood", "log_prior", "observed_data")
    for group in (*groups, "posterior_predictive"):
        assert full[group].attrs["inference_library"] == "bayesrapm"
        assert pd.Timestamp(full[group].attrs["created_at"]).tz is not None


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_the_standard_error_of_loo_is_arvizs(stints):
    idata = br.RidgeRAPM("learn").fit(stints, random_seed=1)
    theirs = az.loo(br.compute_log_likelihood(idata, by="stint"), reff=1)
    assert br.loo(idata, by="stint").se == pytest.approx(theirs.se, rel=1e-6)
