import pandas as pd
import pytest

import bayesrapm as br


@pytest.mark.parametrize("column", ["game_id", "season"])
def test_a_row_of_totals_does_not_change_the_season(column):
    fives = {"A": range(1, 6), "B": range(6, 11)}
    slots = [f"{side}_player_{slot}" for side in ("off", "def") for slot in range(1, 6)]
    table = pd.DataFrame([[*fives[a], *fives[b]] for a, b in ["AB", "BA"] * 40], columns=slots)
    table = table.assign(game_id="0022200001", season="2023", points=[2, 0, 0, 3] * 20)
    total = pd.DataFrame({column: ["Total"], "points": table["points"].sum()})
    stints = br.Stints.from_frame(pd.concat([table, total]))
    assert (stints.seasons, stints.points.sum()) == (["2022-23"], 100)
