"""The report's cards, comparisons and teams in a browser, against the package's own answers."""

import re
from itertools import combinations

import pytest
from numpy.testing import assert_allclose
from playwright.sync_api import expect

import bayesrapm as br
from tests.plots.reader import written

SHOWN, ESTIMATE = ["Rating", "Low", "High"], ["mean", "lower", "upper"]


@pytest.fixture(scope="module")
def path(walk, tmp_path_factory):
    return written(walk, tmp_path_factory.mktemp("report"))


def is_drawn(reader, chart):
    """Whether the chart is in sight, and has its blue line."""
    has_blue = """canvas => {
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.some((red, at) => red === 0x1f && data[at + 2] === 0xa8 && data[at + 3] > 250);
    }"""
    canvas = reader.page.locator(f"#{chart} canvas")
    return canvas.is_visible() and canvas.evaluate(has_blue)


@pytest.mark.parametrize("width", [1280, 390])
def test_a_name_opens_a_card_with_every_season_and_the_projection(visit, path, walk, width):
    reader, name = visit(path, width), br.ratings(walk)["name"].iloc[7]
    reader.press("ratings", name)
    table, career = reader.save("seasons"), br.career(walk, name)
    assert reader.text("#card-name") == name and "number 8 of" in reader.text("#card-summary")
    assert table["Season"].tolist() == [*career.index, "Next season"]
    assert_allclose(table[SHOWN][:-1], career[ESTIMATE], atol=0.0051)
    assert_allclose(table["At the time"][:-1], career["filtered_mean"], atol=0.0051)
    assert_allclose(table[SHOWN][-1:], br.projection(walk, name)[ESTIMATE], atol=0.0051)
    assert is_drawn(reader, "career") and reader.overflowing() == []


def test_a_cards_path_is_the_players_history(visit, path, walk):
    reader, name = visit(path), br.ratings(walk)["name"].iloc[7]
    reader.pick("card-player", name)
    history, area = br.history(walk, name), reader.page.locator("#path .u-over")
    for row, x in ((0, 1), (-1, area.bounding_box()["width"] - 2)):
        area.hover(position={"x": x, "y": 50})
        date = history.index[row][1]
        expect(reader.page.locator("#path .u-value").first).to_have_text(f"{date:%b} {date.day}")
        _, *shown = reader.page.locator("#path .u-value").all_inner_texts()
        exact = history[["lower", "upper", "mean"]].iloc[row]
        assert_allclose(list(map(float, shown)), exact, atol=0.011)
    assert is_drawn(reader, "path")


def test_a_past_player_has_a_card(visit, path, walk, stints, season):
    name = stints.players["name"][stints.player_ids.difference(season.player_ids)[0]]
    reader = visit(path)
    reader.page.fill("#card-player input", name.lower())
    reader.press("card-player", name)
    assert reader.text("#card-name") == name and "Last rated" in reader.text("#card-summary")
    assert is_drawn(reader, "career") and not is_drawn(reader, "path")
    assert_allclose(
        reader.save("seasons")[SHOWN][:-1], br.career(walk, name)[ESTIMATE], atol=0.0051
    )


def test_a_comparison_is_the_contrast_with_its_covariance(visit, season, tmp_path):
    # Under so light a penalty, teammates' ratings are strongly correlated.
    idata = br.RidgeRAPM(0.002).fit(season, draws=0)
    reader, table = visit(written(idata, tmp_path)), br.ratings(idata)
    teammates = table["name"][table["team"] == table["team"].iloc[0]]
    for first, second in [*combinations(teammates[:4], 2), table["name"].iloc[[-1, 1]]]:
        reader.pick("first-player", first)
        reader.pick("second-player", second)
        shown, exact = reader.copy("pair").iloc[-1], br.contrast(idata, first, second)
        assert_allclose(
            shown[SHOWN].astype(float), exact[ESTIMATE], atol=0.015 + 0.02 * exact["sd"]
        )
        assert float(shown["Above zero"][:-1]) == pytest.approx(100 * exact["p_positive"], abs=0.5)
        assert f"{first} is better than {second} is" in reader.text("#verdict")
    reader.pick("first-player", second)
    assert "Choose two different players" in reader.text("#verdict")


def test_no_chance_is_shown_as_a_certainty(visit, season, tmp_path):
    known = dict(zip(season.player_ids, [40.0, -40.0], strict=False))
    reader = visit(written(br.RidgeRAPM(1, prior_mean=known).fit(season, draws=0), tmp_path))
    reader.press("ratings", "Show more")
    assert reader.copy("ratings")["Above zero"].iloc[[0, -1]].tolist() == ["99.9%", "0.1%"]
    assert ">99.9%" in reader.text("#verdict")


def test_the_page_says_when_ratings_describe_an_even_score(visit, path, ridge, tmp_path):
    assert re.search("score is even.*more than a scoreboard", visit(path).text("#meaning"))
    assert "even" not in visit(written(ridge, tmp_path)).text("#meaning")


def test_the_page_is_in_the_targets_own_units(visit, turnovers, tmp_path):
    reader = visit(written(turnovers, tmp_path))
    assert "slips per 100 trips" in reader.text("#meaning")
    assert "fewer for the player's team" in reader.text("#meaning")
    assert not re.search("[Pp]oints|scoreboard", reader.text("body"))
