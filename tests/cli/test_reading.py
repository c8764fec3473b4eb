from numpy.testing import assert_allclose, assert_array_equal

from bayesrapm.cli import commands, main


def test_pace_filter_and_weight_reach_the_stints(season, tmp_path, monkeypatch):
    timed = season.frame.filter(regex="^(?!.*possessions)").assign(seconds=30 * season.weight)
    timed.to_csv(tmp_path / "a.csv")
    fitted, rate = [], commands._fit_model
    monkeypatch.setattr(commands, "_fit_model", lambda m, s, a: fitted.append(s) or rate(m, s, a))
    options = ["--pace", "96", "--filter", "abs(lead) < 9", "--weight", "period"]
    assert main(["fit", str(tmp_path / "a.csv"), "--penalty", "0.1", *options]) == 0
    close = abs(season.lead) < 9
    assert_allclose(fitted[0].weight, season.weight[close])
    assert_array_equal(fitted[0].importance, season.extra["period"][close])
