"""A term of one's own: the home side's edge differs by period. Needs a period column."""

import pandas as pd

import bayesrapm as br


class Period(br.Term):
    def columns(self, stints):
        return pd.get_dummies(stints.extra["period"])


model = br.RidgeRAPM(terms=[Period()])
