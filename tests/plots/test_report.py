import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
import xarray as xr
from numpy.testing import assert_allclose

import bayesrapm as br


class Page(HTMLParser):
    """A report's elements, and the texts of its table of players by heading."""

    def __init__(self, idata, folder):
        super().__init__()
        br.report(idata, folder / "report.html")
        self.source = (folder / "report.html").read_text(encoding="utf-8")
        self.elements = []
        self.feed(self.source)

    def handle_starttag(self, tag, attrs):
        self.elements.append({"tag": tag, "text": ""} | dict(attrs))

    def handle_data(self, data):
        if self.elements:
            self.elements[-1]["text"] += data.strip()

    def all(self, tag):
        return [element for element in self.elements if element["tag"] == tag]

    @property
    def columns(self):
        headings = [button["text"] for button in self.all("button")]
        cells = [cell["text"] for cell in self.all("td") if "data-value" in cell]
        return {name: cells[number :: len(headings)] for number, name in enumerate(headings)}

    @property
    def pictures(self):
        return [re.split("[,:]", image["alt"])[0] for image in self.all("img")]


@pytest.fixture(scope="module")
def page(awkward, tmp_path_factory):
    return Page(awkward, tmp_path_factory.mktemp("report"))


def test_the_table_holds_every_players_numbers(page, awkward):
    table = br.ratings(awkward).join(br.ranks(awkward)["rank_median"])
    shown = {"Rating": "mean", "Offense": "offense", "Defense": "defense", "Rank": "rank_median"}
    for heading, column in shown.items():
        numbers = [float(text.replace("−", "-") or "nan") for text in page.columns[heading]]
        assert_allclose(numbers, table[column], atol=0.005)


def test_names_stay_text_and_namesakes_stay_apart(page):
    names = page.columns["Player"]
    assert {"<script>alert(1)</script>", "=1+1", "姚明"} <= set(names)
    assert len(set(names)) == len(names)
    assert len(page.all("script")) == 1


def test_the_page_refers_to_nothing_outside_itself(page):
    targets = [each[key] for each in page.elements for key in ("src", "href") if key in each]
    assert all(target.startswith("data:") for target in targets)
    assert not re.search(r"https?:|url\(|@import", page.source)
    assert [link["rel"] for link in page.all("link")] == ["icon"]


def test_coverage_is_shown_and_called_in_sample(page, awkward, season):
    assert "In-sample coverage" in page.source
    for share in br.coverage(awkward, season, by="game")["coverage"]:
        assert f">{share:.1%}<" in page.source


@pytest.mark.parametrize(
    ("fit", "further"),
    [
        ("sides", ["Offense and defense", "Validation error by penalty"]),
        ("walk", ["Careers", "Aging"]),
    ],
)
def test_the_page_has_the_plots_that_apply(fit, further, request, tmp_path):
    assert Page(request.getfixturevalue(fit), tmp_path).pictures == ["Ratings", "Ranks", *further]


def test_one_game_with_no_names_teams_or_dates_has_a_report(season, tmp_path):
    frame = season.frame
    game = frame[frame["game_id"] == frame["game_id"].iloc[0]]
    bare = br.Stints.from_frame(game.filter(regex=r"game_id|_\d$|_points|_possessions"))
    page = Page(br.RidgeRAPM(penalty=1).fit(bare, draws=0), tmp_path)
    assert list(page.columns) == ["Player", "Rating", "Interval", "Above zero", "Possessions"]
    assert sorted(page.columns["Player"]) == sorted(bare.player_ids.astype(str))
    assert page.pictures == ["Ratings"]


def test_a_sampled_fit_shows_its_samplers_figures(awkward, tmp_path):
    sampled = awkward.copy()
    figures = {"max_r_hat": 1.004, "min_ess_bulk": 1234.0, "divergences": 2}
    sampled["sample_stats"] = xr.Dataset(attrs=figures)
    assert "R-hat up to 1.004" in Page(sampled, tmp_path).source


def test_a_failed_write_leaves_the_earlier_report_whole(ridge, tmp_path, monkeypatch):
    def fill_the_disk(path, text, **_):
        path.write_bytes(text[:10].encode())
        raise OSError(28, "No space left on device")

    path = tmp_path / "report.html"
    path.write_text("earlier")
    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(OSError, match="Cannot write"):
        br.report(ridge, path)
    assert path.read_text() == "earlier"
    assert list(tmp_path.iterdir()) == [path]
