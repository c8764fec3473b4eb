"""The best forecaster of tonight's games: careers and recent play, less luck from three.

Needs each side's fg3m and fg3a. Give it game logs too, with --box-scores.
"""

import bayesrapm as br

model = br.RandomWalkRAPM(target=br.Target("points", luck={"fg3": 0.3}))
