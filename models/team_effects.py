"""A team is more, or less, than its players: coaching and system. Needs teams."""

import bayesrapm as br

model = br.RandomWalkRAPM(terms=[br.Effect("team", over_time="drift")])
