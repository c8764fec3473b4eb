"""The fast likelihood inside a PyMC model of one's own: a prior mean for drafted players."""

import pymc as pm

import bayesrapm as br

stints = br.simulate(teams=12, random_seed=1).stints
train, test = stints.split(test=0.15)
drafted = train.players["draft_pick"].reindex(train.player_ids).notna().to_numpy()

with pm.Model(coords={"player": train.player_ids}):
    bonus = pm.Normal("bonus", 0, 2)
    z = pm.Normal("z", dims="player")
    br.add_likelihood(train, bonus * (drafted - drafted.mean()) + 2.5 * z)
    trace = pm.sample(chains=4, random_seed=1, progressbar=False)

idata = br.as_result(trace, train)
print(br.ratings(idata).head())
print(br.predict(idata, test).head())
