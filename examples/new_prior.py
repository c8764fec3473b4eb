"""A Laplace prior on ratings, compared with ridge by LOO."""

import pymc as pm

import bayesrapm as br


class LassoRAPM(br.RidgeRAPM):
    def deviation(self, scale, players):
        return scale * pm.Laplace("laplace_raw", mu=0, b=0.5**0.5, dims="deviation")


stints = br.simulate(teams=12, random_seed=1).stints
lasso = LassoRAPM(penalty=0.1).fit(stints, engine="pymc", draws=2000, random_seed=1)
print(br.compare({"lasso": lasso, "ridge": br.RidgeRAPM(penalty=0.1).fit(stints)}))
