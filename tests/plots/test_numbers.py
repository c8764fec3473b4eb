"""What is drawn is what the tables say."""

from itertools import combinations

import numpy as np
import pytest
from matplotlib.colors import same_color
from numpy.testing import assert_allclose

import bayesrapm as br
from bayesrapm.analysis.predict import predictive
from bayesrapm.results.format_2 import read_result


def row_names(axes):
    return [label.get_text() for label in axes.get_yticklabels()]


def drawn_intervals(axes, number=0):
    """Rows of lower, mean and upper."""
    lines, dots = axes.collections[2 * number : 2 * number + 2]
    ends = np.array(lines.get_segments())[:, :, 0]
    return np.column_stack([ends[:, 0], dots.get_offsets()[:, 0], ends[:, 1]])


def line(axes, label):
    return next(each for each in axes.lines if each.get_label().startswith(label)).get_xydata()


def band_at(axes, x):
    corners = np.vstack([path.vertices for path in axes.collections[0].get_paths()])
    heights = corners[np.abs(corners[:, 0] - x) < 0.25, 1]
    return (heights.min(), heights.max()) if len(heights) else (np.nan, np.nan)


def test_ratings_draws_the_top_of_the_table(walk):
    options = {"season": "2001-02", "ci_prob": 0.5}
    table = br.ratings(walk, **options).head(7)
    (axes,) = br.plots.ratings(walk, top=7, **options).axes
    assert row_names(axes) == table["name"].tolist()
    assert_allclose(drawn_intervals(axes), table[["lower", "mean", "upper"]])
    assert "50%" in axes.get_xlabel()


def test_players_are_chosen_by_name_or_id_and_drawn_best_first(ridge):
    table = br.ratings(ridge)
    (axes,) = br.plots.ratings(ridge, players=[table.index[-1], table["name"].iloc[3]]).axes
    assert row_names(axes) == table["name"].iloc[[3, -1]].tolist()


def test_rank_bands_end_at_the_chances_of_the_rank_table(ridge):
    table = br.ranks(ridge, top=(1, 5, 10, 25)).head(6)
    (axes,) = br.plots.ranks(ridge, top=6).axes
    ends = np.array([[bar.get_x() + bar.get_width() for bar in bars] for bars in axes.containers])
    assert row_names(axes) == table["name"].tolist()
    assert_allclose(ends[:-1].T, table.filter(like="p_top"), atol=1e-12)
    assert_allclose(ends[-1], 1)


def test_a_career_follows_its_table_and_breaks_at_a_season_missed(stints):
    first, missed, last = stints.seasons
    player = stints.select(season=first).player_ids.intersection(
        stints.select(season=last).player_ids
    )[0]
    frame = stints.frame
    absent = frame["season"].eq(missed) & frame.filter(regex=r"_\d$").eq(player).any(axis=1)
    idata = br.RandomWalkRAPM().fit(br.Stints.from_frame(frame[~absent]), draws=0)
    table = br.career(idata, player).reindex(stints.seasons)

    (axes,) = br.plots.careers(idata, player).axes
    years, means = line(axes, "Smoothed").T
    assert np.isnan(means).tolist() == [False, True, False]
    assert_allclose(means, table["mean"])
    assert_allclose(line(axes, "Filtered")[:, 1], table["filtered_mean"])
    assert_allclose([band_at(axes, year) for year in years], table[["lower", "upper"]])


def test_aging_draws_the_aging_curve(walk):
    curve, (axes,) = br.aging_curve(walk), br.plots.aging(walk).axes
    assert_allclose(line(axes, "Mean"), curve["mean"].reset_index())
    assert_allclose([band_at(axes, age) for age in curve.index], curve[["lower", "upper"]])


def test_offense_defense_draws_everyone_and_no_name_covers_another(sides):
    table, (axes,) = br.ratings(sides), br.plots.offense_defense(sides).axes
    assert_allclose(axes.collections[0].get_offsets(), table[["offense", "defense"]])
    names = [text for text in axes.texts if text.get_text()]
    assert len(names) >= 10
    for text in names:
        assert_allclose(
            text.xy, table.set_index("name")[["offense", "defense"]].loc[text.get_text()]
        )
    axes.figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in names]
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))


@pytest.mark.parametrize("fit", ["ridge", "sides"])
def test_the_penalty_path_marks_the_penalty_of_the_fit(fit, request):
    idata = request.getfixturevalue(fit)
    (axes,) = br.plots.penalty_path(idata).axes
    assert_allclose(axes.lines[0].get_ydata(), idata["validation"]["mse"])
    assert_allclose(line(axes, "Chosen")[0, 0], np.exp(np.log(idata.attrs["penalty"]).mean()))


@pytest.mark.parametrize("by", ["stint", "game"])
def test_coverage_draws_the_coverage_table(ridge, season, by):
    (axes,) = br.plots.coverage(ridge, season, by=by).axes
    levels, shares = line(axes, "Observed").T
    table = br.coverage(ridge, season, by=by, levels=levels)
    assert_allclose(shares, table["coverage"])
    assert_allclose(line(axes, "Weighted")[:, 1], table["weighted"])


def test_pit_draws_the_excess_of_margins_below_each_quantile(ridge, season):
    values = predictive(read_result(ridge), season, "game").cdf(
        np.bincount(season.game, season.margin)
    )
    (axes,) = br.plots.pit(ridge, season).axes
    quantiles, excess = max((each.get_xydata() for each in axes.lines), key=len).T
    expected = (values <= quantiles[:, None]).mean(1) - quantiles
    assert_allclose(excess, expected, atol=1e-9)


def test_bootstrap_draws_both_intervals_and_every_sd(season):
    table = br.bootstrap(br.RidgeRAPM(penalty=0.1), season, resamples=20, progressbar=False)
    left, right = br.plots.bootstrap(table, top=5).axes
    for number, prefix in enumerate(["", "bootstrap_"]):
        columns = [prefix + name for name in ("lower", "mean", "upper")]
        assert_allclose(drawn_intervals(left, number), table[columns].head(5))
        sds = right.collections[number].get_offsets()
        assert_allclose(sds, table[["possessions", f"{prefix}sd"]])


def test_backtest_draws_each_models_paired_differences(stints):
    models = {"light": br.RidgeRAPM(penalty=0.01), "$_$": br.RidgeRAPM(penalty=1)}
    scores = br.backtest(models, stints, seasons=stints.seasons[1:], n_jobs=1, progressbar=False)
    figure = br.plots.backtest(scores)
    figure.draw_without_rendering()
    for axes, (_, rows) in zip(
        figure.axes, scores.comparisons.groupby("model", sort=False), strict=True
    ):
        assert row_names(axes) == rows.index.get_level_values("season").tolist()
        assert_allclose(drawn_intervals(axes), rows[["lower", "difference", "upper"]])

    scores.comparisons["verdict"] = "worse"
    axes = br.plots.backtest(scores).axes[-1]
    (key,) = (each for each in axes.lines if each.get_label() == "Worse")
    assert same_color(axes.collections[1].get_facecolor()[0], key.get_color())
