import bayesrapm as br
from bayesrapm.results.format_2 import read_result


def test_a_saved_result_knows_its_files_and_what_was_left_out(seasons, tmp_path):
    paths = [tmp_path / f"{label}.csv" for label in seasons.seasons[:2]]
    for path in paths:
        frame = seasons.select(season=path.stem).frame
        frame.loc[0, frame.filter(regex="_possessions|_points").columns] = 0
        frame.to_csv(path, index=False)
    rejoined = br.concat(br.read_stints(paths).split())
    br.save(br.RidgeRAPM(0.1).fit(rejoined, draws=0), tmp_path / "fit.nc")
    stints = read_result(br.load(tmp_path / "fit.nc")).stints
    assert stints.sources == tuple(path.name for path in paths)
    assert stints.left_out == {"no possessions": 2}
