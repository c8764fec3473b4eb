import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import bayesrapm as br
from tests.planted import planted, with_positions

# Simulated games can be tied, which leaves their winners unknown.
pytestmark = pytest.mark.filterwarnings("ignore:Games with no known winner")


def test_a_lineup_is_a_contrast_with_average_players(ridge):
    row, possessions = br.lineups(ridge, "team 02").iloc[3], br.ratings(ridge)["possessions"]
    expected = br.contrast(ridge, list(row.name), 5 * possessions / possessions.sum())
    assert_allclose(row[expected.index].astype(float), expected)


@pytest.mark.parametrize("size", [1, 2, 5])
def test_what_was_observed_is_counted_from_the_stints(walk, halves, size):
    table = br.lineups(walk, "Team 02", size, season="2001-02")
    row, frame = table.nlargest(1, "possessions"), halves[0].select(season="2001-02").frame
    members, sums = set(np.ravel(row.index[0])), np.zeros((2, 2, 2))
    for side, other in itertools.permutations(["home", "away"]):
        for _, stint in frame[frame[f"{side}_team"] == "Team 02"].iterrows():
            on = members <= {stint[f"{side}_{slot}"] for slot in range(1, 6)}
            sums[int(on)] += [
                [stint[f"{s}_points"], stint[f"{s}_possessions"]] for s in (side, other)
            ]
    off, on = 100 * (sums[..., 0] / sums[..., 1]) @ [1, -1]
    assert_allclose(
        row[["possessions", "net_rating", "on_off"]], [[sums[1, :, 1].mean(), on, on - off]]
    )


def test_untried_lineups_come_on_request(ridge):
    tried, every = (br.lineups(ridge, "Team 02", min_possessions=n) for n in (1, 0))
    assert (every["possessions"] == 0).any() and every["mean"].is_monotonic_decreasing
    pd.testing.assert_frame_equal(every.loc[tried.index], tried)


def test_lineups_differ_as_forecasts_do_with_pair_and_team_effects_and_a_shrinking_lead(halves):
    frame = halves[0].select(season="2001-02").frame
    lead = halves[0].select(season="2001-02").lead
    frame["away_points"] += np.floor(0.01 * lead.clip(0) * frame["away_possessions"])
    frame["home_points"] += np.floor(0.01 * (-lead).clip(0) * frame["home_possessions"])
    terms = [br.Pairs(200, sd=2), br.Effect("team", sd=2)]
    model = br.RidgeRAPM(0.05, terms=terms, covariates=["running_lead"])
    stints = br.Stints.from_frame(frame.assign(lead=lead))
    idata = model.fit(stints, draws=0)
    home, away = (br.lineups(idata, team).iloc[0] for team in ("Team 01", "Team 02"))
    game = {"game_id": "next", "home_team": "Team 01", "away_team": "Team 02", "neutral": True}
    for side, row in {"home": home, "away": away}.items():
        game |= {f"{side}_{slot + 1}": player for slot, player in enumerate(row.name)}
        game[f"{side}_possessions"] = 100
    margin = br.predict(idata, br.Stints.from_frame(pd.DataFrame([game])))["mean"].iloc[0]
    assert br.effects(idata, "covariate_effect")["mean"]["running_lead"] < -0.3
    assert home["mean"] - away["mean"] == pytest.approx(margin, rel=0.005)


def test_bad_lineups_are_clear_errors(ridge):
    for arguments, message in [
        ({"team": "Tema 01"}, "Did you mean Team 01"),
        ({"team": "Team 01", "size": 6}, "size must be a whole number from 1 to 5"),
        ({"team": "Team 01", "min_possessions": 1e6}, "Lower min_possessions"),
    ]:
        with pytest.raises(br.InputError, match=message):
            br.lineups(ridge, **arguments)


def test_the_plots_show_the_tables(walk, schedule):
    groups = {f"Team 0{n}": "AB"[n % 2] for n in range(1, 9)}
    wins, best = br.standings(walk, schedule, groups=groups), br.lineups(walk, "Team 01")
    for figure, table in (
        (br.plots.standings(wins), wins),
        (br.plots.lineups(best, top=4), best[:4]),
    ):
        ends = [line[:, 0] for axes in figure.axes for line in axes.collections[0].get_segments()]
        assert_allclose(ends, table[["lower", "upper"]])


class Centers(br.Term):
    """Playing with no center, and a quarter's home advantage, which is no lineup's."""

    def columns(self, stints):
        is_center = (stints.players["position"][stints.player_ids] == "C").to_numpy()
        home, away = ~is_center[stints.lineups].any(axis=2).T
        return pd.DataFrame({"none": 1.0 * home - away, "late": stints.extra["period"] > 3})


def test_a_lineup_has_what_an_authors_term_gives_it(halves, tmp_path):
    stints = with_positions(halves[0].select(season="2001-02"))
    stints = planted(stints, Centers().columns(stints).astype(float) @ [-40, 30])
    idata = br.RidgeRAPM(0.1, terms=[Centers(sd=30)]).fit(stints, draws=0)
    ratings, effect = br.ratings(idata), br.effects(idata, "centers")["mean"]["none"]
    above = ratings["mean"] - np.average(ratings["mean"], weights=ratings["possessions"])
    is_center = stints.players["position"] == "C"
    lacks = ~is_center[stints.player_ids].to_numpy()[stints.lineups].any(axis=2)
    opposing = (stints.games[["away_team", "home_team"]] == "Team 02").to_numpy()[stints.game]
    usual = np.average(lacks[opposing], weights=stints.weight[opposing.any(axis=1)])

    table = br.lineups(idata, "Team 02", min_possessions=0)
    own = [
        above[list(five)].sum() + effect * (not is_center[list(five)].any()) for five in table.index
    ]
    assert effect < -10 and np.ptp(table["mean"] - own) < 1e-6
    assert_allclose(table["mean"] - own, -effect * usual, atol=0.5)

    alone = br.lineups(idata, "Team 02", 1)["mean"] - above
    assert alone[is_center].min() > 0 > alone[~is_center].max()
    br.save(idata, tmp_path / "fit.nc")
    assert_allclose(
        br.lineups(br.load(tmp_path / "fit.nc"), "Team 02", min_possessions=0)["mean"],
        table["mean"],
    )
