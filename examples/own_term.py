"""Try an idea of your own: do undrafted players do worse than their ratings say?"""

import pandas as pd

import bayesrapm as br


class Undrafted(br.Term):
    def columns(self, stints):
        undrafted = stints.players["draft_pick"].reindex(stints.player_ids).isna().to_numpy()
        home, away = undrafted[stints.lineups].sum(axis=2).T
        return pd.DataFrame({"each": home - away})


stints = br.simulate(teams=12, games=60, seasons=2, random_seed=1).stints
models = {"plain": br.RidgeRAPM("evidence"), "mine": br.RidgeRAPM("evidence", terms=[Undrafted()])}
fits = {name: model.fit(stints, draws=0) for name, model in models.items()}

print(br.effects(fits["mine"], "undrafted").round(2))
print(br.compare(fits)[["elpd_diff", "dse"]].round(1))
print(br.backtest(models, stints))
