"""The report's tables in a browser: reading, searching, copying, saving and printing them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.plots.reader import written

HOSTILE = [
    "</script><img src=x onerror=console.log(1)>",
    "=1+1",
    '@SUM(1), "quoted"',
    "<!--<script>",
    "W" * 80,
]
NAMES = [*HOSTILE, "P.J. Tucker", "De'Aaron Fox", "Dario Šarić", "Łukasz", "姚明", "Twin", "Twin"]
TEAMS = ["Nets", "Hornets", "<b>Bold</b>", "-Minus"]
HEADINGS = {
    "Rating": "mean",
    "Low": "lower",
    "High": "upper",
    "Offense": "offense",
    "Defense": "defense",
    "Likely rank": "rank_median",
    "At best": "rank_lower",
    "At worst": "rank_upper",
}


@pytest.fixture(scope="module")
def fit(season):
    players = season.players.loc[season.player_ids].copy()
    players.loc[players.index[: len(NAMES)], "name"] = NAMES
    teams = dict(zip(season.games["home_team"].unique(), TEAMS, strict=True))
    frame = season.frame.replace({"home_team": teams, "away_team": teams})
    stints = br.Stints.from_frame(frame, players=players.reset_index())
    model = br.RidgeRAPM(0.02, offense_defense=True, terms=[br.Effect("team", sd=2)])
    return model.fit(stints, draws=200, random_seed=1)


@pytest.fixture(scope="module")
def path(fit, tmp_path_factory):
    return written(fit, tmp_path_factory.mktemp("report"))


@pytest.fixture(scope="module")
def expected(fit):
    return br.ratings(fit).join(br.ranks(fit).filter(like="rank"))


def assert_numbers(table, expected):
    assert (table["Rating"] < 0).any()
    assert_allclose(table[list(HEADINGS)], expected[list(HEADINGS.values())], atol=0.0051)
    assert_allclose(table["Possessions"], expected["possessions"], atol=0.51)


def test_a_copied_table_pastes_as_numbers_and_no_formula(visit, path, expected):
    reader = visit(path)
    assert len(reader.copy("ratings")) == 30 < len(expected)
    reader.press("ratings", "Show more")
    table = reader.copy("ratings")
    assert_numbers(table, expected)
    assert table["#"].tolist() == list(range(1, len(expected) + 1))
    chances = table["Above zero"].str.removesuffix("%").astype(float)
    assert_allclose(chances, 100 * expected["p_positive"], atol=0.11)
    assert "'=1+1" in set(table["Player"]) and "'-Minus" in set(table["Team"])


def test_the_csv_has_every_player_in_numbers_and_no_formula(visit, path, expected):
    table = visit(path, 390).save("ratings")
    assert_numbers(table, expected)
    assert_allclose(table["Above zero"], expected["p_positive"], atol=0.00051)
    assert table["Player id"].tolist() == expected.index.tolist()
    assert {"'=1+1", '\'@SUM(1), "quoted"', "Dario Šarić", "姚明"} <= set(table["Player"])
    assert table["Player"].is_unique


def test_hostile_names_stay_text_wherever_they_are_shown(visit, path):
    reader = visit(path)
    reader.press("ratings", "Show more")
    assert all(name in reader.text("#ratings") for name in [*HOSTILE, *TEAMS])
    for picker in ("card-player", "first-player"):
        reader.pick(picker, "onerror")
    assert HOSTILE[0] in reader.text("#card-name") and HOSTILE[0] in reader.text("#verdict")
    assert reader.page.locator("img[src=x], b:text('Bold')").count() == 0


def test_search_finds_what_people_type(visit, path, expected):
    reader = visit(path)
    nets = expected["name"][expected["team"].str.contains(r"\bNets")]
    searches = {
        "PJ Tucker": 1,
        "tucker, p.j.": 1,
        "deaaron": 1,
        "de’aaron fox": 1,
        "SARIC": 1,
        "lukasz": 1,
        "明": 1,
        "twin": 2,
        "Nets": len(nets),
        "ucker": 0,
    }
    for typed, count in searches.items():
        reader.page.fill("#search", typed)
        assert reader.page.locator("#ratings tbody tr").count() == count, typed
    assert "Nobody matches" in reader.text("#ratings")


def test_a_heading_sorts_both_ways_and_the_order_outlasts_a_search(visit, path):
    reader = visit(path)
    reader.press("ratings", "Defense")
    assert reader.save("ratings")["Defense"].is_monotonic_decreasing
    reader.page.get_by_role("button", name="Defense").first.press("Enter")
    reader.page.fill("#search", "hornets")
    table = reader.save("ratings")
    assert table["Defense"].is_monotonic_increasing and table["Team"].str.contains("Hornets").all()


def test_added_terms_have_a_table(visit, path, fit):
    table, effects = visit(path).save("effect-0"), br.effects(fit, "team")
    assert table["Name"].str.lstrip("'").tolist() == effects.index.tolist()
    assert_allclose(table[["Effect", "Low", "High"]], effects.iloc[:, [0, 2, 3]], atol=0.0051)


def test_a_phone_needs_no_sideways_scrolling_until_it_asks_for_more_columns(visit, path):
    reader = visit(path, 390)
    reader.press("ratings", "Show more")
    assert reader.overflowing() == []
    assert list(reader.copy("ratings")) == ["#", "Player", "Rating", "Low", "High"]
    reader.press("ratings", "More columns")
    assert set(HEADINGS) < set(reader.copy("ratings"))
    assert reader.overflowing() == ["ratings"]


@pytest.mark.parametrize("width", [1080, 1280])
def test_a_desktop_has_room_for_every_column(visit, path, width):
    reader = visit(path, width)
    assert set(HEADINGS) < set(reader.copy("ratings")) and reader.overflowing() == []


def test_names_in_plots_are_legible_on_a_phone(visit, path):
    scales = visit(path, 390).page.eval_on_selector_all(
        "img", "all => all.map(image => image.width / image.naturalWidth)"
    )
    assert len(scales) == 3 and np.min(scales) * 9 * 96 / 72 > 10.5  # 9 points, in pixels


def test_a4_gets_every_row_and_column(visit, path, expected):
    reader = visit(path, 703)  # 210 mm, less the margins
    reader.page.emulate_media(media="print")
    reader.page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert reader.overflowing() == []
    assert_numbers(reader.copy("ratings"), expected)
