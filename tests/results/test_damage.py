"""Files that are damaged or foreign, saves that are cut short, and awkward names."""

import itertools
import re
import resource
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import arviz as az
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import bayesrapm as br
from bayesrapm.results.heaps import GuardedFile

BLOCK = 4096
# In a process of its own, because nothing else can stop HDF5 once it loops.
LOAD_EACH = """
import sys, bayesrapm as br
whole = br.load(sys.argv[1])
for path in sys.argv[2:]:
    try:
        print("right" if br.load(path).identical(whole) else "wrong")
    except br.InputError as error:
        print("refused" if "is not a whole result file" in str(error) else error)
"""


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


def load_damaged(path, changes, folder):
    """What becomes of the file with each (start, bytes) written over it."""
    whole, copies = path.read_bytes(), [folder / f"{n}.nc" for n in range(len(changes))]
    for copy, (start, block) in zip(copies, changes, strict=True):
        copy.write_bytes((whole[:start] + block + whole[start + len(block) :])[: len(whole)])
    command = [sys.executable, "-B", "-c", LOAD_EACH, path, *copies]
    run = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (run.returncode, run.stderr) == (0, "")
    return run.stdout.splitlines()


def heap_starts(path):
    return [match.start() for match in re.finditer(b"GCOL", path.read_bytes())]


@pytest.mark.slow
def test_zeros_or_noise_in_any_block_are_refused_or_harmless(stints, tmp_path):
    path, rng = tmp_path / "fit.nc", np.random.default_rng(1)
    br.save(br.RandomWalkRAPM().fit(stints, draws=5, random_seed=1, progressbar=False), path)
    blocks = [(start + 512 - start % 512, 512) for start in heap_starts(path)]
    for size in (512, 4096):
        blocks += [(size * n, size) for n in rng.choice(path.stat().st_size // size, 8)]
    changes = [(start, fill(size)) for start, size in blocks for fill in (bytes, rng.bytes)]
    assert {"refused"} <= set(load_damaged(path, changes, tmp_path)) <= {"refused", "right"}


@pytest.mark.slow
@pytest.mark.parametrize("name", ["format_1/own_model.nc", "format_2/ridge_own_prior.nc"])
def test_a_heap_that_leads_nowhere_is_refused_in_a_released_file(name, tmp_path):
    path = Path(__file__).parent / name
    # An object of no length, one whose length wraps round to none, and a heap without end.
    lengths = [(16, bytes(16)), (24, (2**64 - 16).to_bytes(8, "little")), (8, b"\x7f" * 8)]
    changes = [(start + at, block) for start in heap_starts(path)[:2] for at, block in lengths]
    assert load_damaged(path, changes, tmp_path) == ["refused"] * 6


def test_data_that_looks_like_a_broken_heap_is_loaded(idata, tmp_path):
    idata, header = idata.copy(), b"GCOL\x01\0\0\0" + BLOCK.to_bytes(8, "little")
    idata["odd"] = xr.Dataset({"bytes": ("n", np.frombuffer(header + bytes(2 * 2000), np.int64))})
    br.save(idata, tmp_path / "fit.nc")
    assert header + bytes(100) in (tmp_path / "fit.nc").read_bytes()
    xr.testing.assert_equal(br.load(tmp_path / "fit.nc"), idata)


def test_damage_inside_a_long_attribute_is_refused(stints, tmp_path):
    path, sources = tmp_path / "fit.nc", tuple(f"games of day {day}.csv" for day in range(99))
    br.save(br.RidgeRAPM(0.1).fit(replace(stints, sources=sources), draws=0), path)
    whole = path.read_bytes()
    start = whole.index(b"games of day 9.csv")
    path.write_bytes(whole[:start] + bytes(512) + whole[start + 512 :])
    with pytest.raises(br.InputError, match="attribute sources does not match its checksum"):
        br.load(path)


def test_a_file_without_checksums_is_refused_if_its_stints_make_no_sense(tmp_path):
    path = Path(__file__).parent / "format_1/own_model.nc"
    games = xr.load_dataset(path, group="stints", engine="h5netcdf")["game"].to_numpy()
    change = path.read_bytes().index(games.tobytes()), np.random.default_rng(0).bytes(games.nbytes)
    assert load_damaged(path, [change], tmp_path) == ["refused"]


@pytest.mark.parametrize("read", [1, 10, 100])
def test_ctrl_c_during_a_load_is_not_taken_for_damage(idata, tmp_path, monkeypatch, read):
    br.save(idata, tmp_path / "fit.nc")
    readinto, reads = GuardedFile.readinto, itertools.count(1)

    def interrupted(file, buffer):
        if next(reads) == read:
            try:
                raise KeyboardInterrupt
            except KeyboardInterrupt as interrupt:
                raise SystemError("as HDF5 may report it") from interrupt
        return readinto(file, buffer)

    monkeypatch.setattr(GuardedFile, "readinto", interrupted)
    with pytest.raises(KeyboardInterrupt):
        br.load(tmp_path / "fit.nc")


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


def test_ctrl_c_during_a_save_leaves_nothing_behind(idata, tmp_path, monkeypatch):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(xr.DataTree, "to_netcdf", interrupted)
    with pytest.raises(KeyboardInterrupt):
        br.save(idata, tmp_path / "fit.nc")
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


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_the_standard_error_of_loo_is_arvizs(stints):
    idata = br.RidgeRAPM("learn").fit(stints, random_seed=1)
    theirs = az.loo(br.compute_log_likelihood(idata, by="stint"), reff=1)
    assert br.loo(idata, by="stint").se == pytest.approx(theirs.se, rel=1e-6)
