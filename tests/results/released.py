"""The saved results that stand for users' files: their models, and the questions put to them."""

import numpy as np
import pandas as pd
import pymc as pm

import bayesrapm as br
from tests.textbook import game_logs

CONTEXT = ["possession_imbalance", "running_lead", "back_to_back", "period"]


class Lasso(br.RidgeRAPM):
    def deviation(self, scale, players):
        return scale * pm.Laplace("laplace_raw", mu=0, b=0.5**0.5, dims="deviation")


def box_scores(stints):
    ids = stints.player_ids
    return pd.concat(
        pd.DataFrame({"season": label, "player_id": ids, "fouls": 10.0 + (ids + number) % 7})
        for number, label in enumerate(stints.seasons)
    )


def nail_models(stints):
    """By name, the models whose results are also updated."""
    return {
        "nail_default": br.NailRAPM(),
        "nail_sides": br.NailRAPM(
            0.2,
            process_variance=0.5,
            persistence=0.9,
            offense_defense=True,
            covariates=CONTEXT,
            prior_mean={1: 4.0, int(stints.player_ids[-1]): -3.0},
            prior_variance={2: 2.0, int(stints.player_ids[-1]): 20.0},
        ),
    }


def answers(idata, stints):
    """What a result says of the last season of `stints`, and of the one before."""
    ahead, fitted = (stints.select(season=label) for label in stints.seasons[:-3:-1])
    played = br.ratings(idata).query("possessions > 0")
    found = {
        "ratings": played.sort_index().select_dtypes("number").sort_index(axis=1),
        "games": br.predict(idata, ahead)[["mean", "sd"]],
        "stints": br.predict(idata, ahead, by="stint")[["mean", "sd"]].head(5),
        "fitted": br.predict(idata, fitted)[["mean", "sd"]].head(3),
        "loo": br.loo(idata, by="stint").elpd,
    }
    if idata.attrs["model"] in ("NailRAPM", "RandomWalkRAPM"):
        projection = br.projection(idata, stints.player_ids, ahead=2).sort_index()
        found["projection"] = projection[["mean", "sd"]]
        found["aging"] = br.aging_curve(idata, [21, 33])[["mean", "sd"]]
    return {name: np.asarray(values, float) for name, values in found.items()}


def format_2_models(stints):
    """`walk_logs` was written as a large league is: with its inverses, and all text compressed."""
    terms = [br.Effect("team"), br.Pairs(min_possessions=150), br.Group("draft_year")]
    return {
        "ridge_terms": br.RidgeRAPM(offense_defense=True, terms=terms),
        "ridge_own_prior": Lasso(0.2),
        "nail_sides": br.NailRAPM(offense_defense=True, prior_mean={1: 4.0}),
        "walk_logs": br.RandomWalkRAPM(box_scores=game_logs(stints), terms=terms[:1]),
        "walk_pymc": br.RandomWalkRAPM(offense_defense=True),
    }


def format_2_answers(idata, stints):
    """Also the questions that format 1 could not be asked."""
    games = stints.select(season=stints.seasons[-1]).games.head(4)
    schedule = games[["date", "home_team", "away_team"]]
    found = {"forecast": br.forecast(idata, schedule)[["mean", "sd", "possessions"]]}
    if idata.attrs["engine"] == "exact":
        fitted = stints.select(season=stints.seasons[-2]).games["date"]
        morning = br.ratings(idata, date=fitted.iloc[len(fitted) // 2])
        found["morning"] = morning.sort_index()[["mean", "sd"]]
    if "team_sd" in idata.attrs:
        found["effects"] = br.effects(idata, "team").sort_index()[["mean", "sd"]]
    return answers(idata, stints) | {name: each.to_numpy(float) for name, each in found.items()}
