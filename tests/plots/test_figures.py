"""What holds for every plot: names, refusals, and leaving matplotlib as it was."""

import io

import matplotlib as mpl
import matplotlib.pyplot as plt
import pytest

import bayesrapm as br


def test_plots_show_in_a_notebook_and_leave_pyplot_and_rcparams_alone(ridge, season):
    settings, figures = mpl.rcParams.copy(), plt.get_fignums()
    for figure in (br.plots.ratings(ridge, top=3), br.plots.pit(ridge, season)):
        assert figure._repr_png_().startswith(b"\x89PNG")
    assert plt.get_fignums() == figures
    assert mpl.rcParams.copy() == settings


@pytest.mark.parametrize("plot", [br.plots.ratings, br.plots.offense_defense])
def test_awkward_names_are_drawn_as_written_and_namesakes_stay_apart(awkward, season, plot):
    ids = season.player_ids[:7]
    drawing = io.StringIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        plot(awkward, players=ids).savefig(drawing, format="svg")
    for label in (r"A$AP $\frac", "Jokić", f"Twin ({ids[5]})", f"Twin ({ids[6]})"):
        assert f">{label}<" in drawing.getvalue()
    assert ">姚明<" in drawing.getvalue() or f">{ids[3]}<" in drawing.getvalue()


def test_the_labeller_puts_names_on_arviz_plots(awkward, season):
    from arviz_plots import plot_dist

    ids = season.player_ids[2:6]
    collection = plot_dist(
        awkward,
        var_names="rating",
        coords={"player": ids},
        labeller=br.plots.labeller(awkward),
        backend="matplotlib",
    )
    figure = collection.viz["figure"].item()
    figure.draw_without_rendering()
    titles = "|".join(axes.get_title() for axes in figure.axes)
    plt.close(figure)
    assert "Jokić" in titles
    assert f"Twin ({ids[-1]})" in titles


def test_the_labeller_names_every_player_season(walk, stints):
    labeller = br.plots.labeller(walk)
    for label in walk["posterior"]["player_season"].to_numpy():
        player, season = label.split()
        name = stints.players.loc[int(player), "name"]
        assert labeller.dim_coord_to_str("player_season", label, 0) == f"{name} {season}"


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda fit: br.plots.careers(fit, [1]), "needs a model over time"),
        (br.plots.aging, "needs a model over time"),
        (br.plots.offense_defense, "offense_defense=True"),
        (br.plots.bootstrap, "br.bootstrap returns"),
        (br.plots.backtest, "br.backtest returns"),
        (lambda fit: br.plots.ratings(fit, top=0), "top must be"),
        (lambda fit: br.plots.ratings(fit, players=[]), "at least one player"),
        (lambda fit: br.plots.ranks(fit, players="Nobody"), "no player 'Nobody' in the ranks"),
        (lambda fit: br.plots.ratings(br.ratings(fit)), "Expected a result"),
    ],
)
def test_a_plot_that_cannot_be_drawn_says_why(ridge, draw, message):
    with pytest.raises(br.InputError, match=message):
        draw(ridge)


def test_plots_are_in_the_targets_own_units(turnovers):
    plots = br.plots
    for figure in (plots.ratings(turnovers), plots.careers(turnovers, [1]), plots.aging(turnovers)):
        assert "Slips per 100 trips" in drawn_text(figure)
        assert "oints" not in drawn_text(figure)
    assert "trips avoided on offense" in drawn_text(plots.offense_defense(turnovers))


def drawn_text(figure):
    return "|".join(text.get_text() for text in figure.findobj(mpl.text.Text))


def test_a_penalty_that_was_given_has_no_path(awkward):
    with pytest.raises(br.InputError, match="not chosen by validation"):
        br.plots.penalty_path(awkward)


def test_the_history_keeps_the_capitals_in_a_targets_name(season):
    model = br.RidgeRAPM(0.3, target=br.Target("points", name="NBA points"))
    figure = br.plots.history(model.fit(season, draws=0), season.player_ids[0])
    assert figure.axes[0].get_ylabel() == "NBA points"
