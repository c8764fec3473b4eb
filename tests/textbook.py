"""Dense formulas written from the manual, sharing no code with the package's engines."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

import bayesrapm as br


def on_floor(frame, ids, side):
    """A 0/1 matrix of stints by players."""
    slots = frame.filter(regex=rf"^{side}_\d$").to_numpy()
    return (slots[:, :, None] == np.asarray(ids)).any(1).astype(float)


def net_rows(stints, ids=None):
    """X, y and w."""
    frame, ids = stints.frame, stints.player_ids if ids is None else ids
    weight = (frame.home_possessions + frame.away_possessions).to_numpy() / 2
    target = 100 * (frame.home_points - frame.away_points).to_numpy() / weight
    return on_floor(frame, ids, "home") - on_floor(frame, ids, "away"), target, weight


def side_rows(stints):
    """[level, home, offense, defense], points per 100, possessions and the stint of each row."""
    frame, parts = stints.frame, []
    for us, them, sign in (("home", "away", 0.5), ("away", "home", -0.5)):
        had_ball = frame[frame[f"{us}_possessions"] > 0]
        ours, theirs = (on_floor(had_ball, stints.player_ids, side) for side in (us, them))
        possessions = had_ball[f"{us}_possessions"].to_numpy()
        terms = np.tile([1, sign], (len(had_ball), 1))
        points = 100 * had_ball[f"{us}_points"].to_numpy() / possessions
        parts.append((np.hstack([terms, ours, -theirs]), points, possessions, had_ball.index))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


@dataclass
class Solution:
    """y ~ N(Zθ, σ²/w) counted `counts` times, under θ ~ N(centre, σ² prior⁻¹) with `flat` free."""

    mean: np.ndarray
    unit: np.ndarray
    squares: float
    df: float

    @classmethod
    def of(cls, rows, target, weight, prior, flat=1, centre=0.0, counts=1.0):
        counts, centre = np.broadcast_to(counts, len(target)), np.broadcast_to(centre, len(prior))
        weighted = rows.T * (weight * counts)
        unit = np.linalg.inv(weighted @ rows + prior)
        mean = unit @ (weighted @ target + prior @ centre)
        squares = (weight * counts) @ (target - rows @ mean) ** 2
        return cls(
            mean, unit, squares + (mean - centre) @ prior @ (mean - centre), counts.sum() - flat
        )

    @property
    def covariance(self):
        return self.squares / (self.df - 2) * self.unit

    @property
    def sd(self):
        return np.sqrt(np.diag(self.covariance))

    def predictive(self, rows, weight):
        shape = self.squares / self.df * (np.diag(1 / weight) + rows @ self.unit @ rows.T)
        return stats.multivariate_t(rows @ self.mean, shape, df=self.df)


def possession_noise(context, target, weight):
    """The sd of one possession's target, about its regression on the context alone."""
    root = np.sqrt(weight)
    return np.sqrt(np.linalg.lstsq(context * root[:, None], target * root)[1][0] / len(target))


def ridge(stints, penalty, relative=1.0, prior_mean=0.0):
    """Coefficients are home advantage and then the players."""
    lineups, target, weight = net_rows(stints)
    players = np.ones(lineups.shape[1])
    return Solution.of(
        np.column_stack([np.ones(len(target)), lineups]),
        target,
        weight / weight.mean(),
        np.diag(np.append(0, len(target) * penalty * relative * players)),
        centre=np.append(0, prior_mean * players),
    )


class Features:
    """The forward model's default features, as the manual's table has them."""

    def __init__(self, stints, used=True):
        frame, self.used = stints.frame.assign(w=stints.weight), used
        frame["year"] = frame.season.str[:4].astype(int)
        on_court = frame.melt(
            ["year", "game_id", "w"], list(frame.filter(regex=r"_\d$")), value_name="id"
        )
        self.played, self.share = {}, {}
        for year, rows in on_court.groupby("year"):
            self.played[year] = rows.groupby("id").w.sum()
            pace = frame[frame.year == year].groupby("game_id").w.sum().mean()
            self.share[year] = self.played[year] / (
                pace * rows.groupby("id").game_id.nunique().max()
            )
        self.debut, self.first, self.players = (
            on_court.groupby("id").year.min(),
            frame.year.min(),
            stints.players,
        )
        self.midseason = frame[frame.year == self.first].drop_duplicates("game_id").date.median()
        league = np.array(
            [self.raw(player, self.first) for player in self.played[self.first].index]
        )
        self.centre, self.sd = np.average(league, 0, self.played[self.first]), league.std(0)
        # Level: age, its square, draft, playing time. Entry: constant, age, draft.
        # Drift: constant, second season, age, its square, playing time.
        # Their priors are in natural units, but for the level's playing time, which has none.
        per = np.r_[self.sd, 1, self.sd[[0, 2]], 1, 1, self.sd[[0, 1, 3]]]
        constant = -0.08 * (self.centre[0] - 27)
        mean = per * [0, 0, 0, 0, -0.7, 0.2, -0.3, constant, 0.3, -0.08, 0, 0]
        sd = per * [0.25, 0.025, 0.5, np.nan, 1, 0.15, 0.3, 0.5, 0.3, 0.03, 0.002, 1]
        # The mean is a multiple of one possession's noise, and the precision is in possessions.
        self.mean = (mean / 170)[: 12 * used]
        self.possessions = np.nan_to_num((170 / sd) ** 2, nan=7e3)[: 12 * used]

    def raw(self, player, year):
        born, pick = self.players.loc[player, ["birth_date", "draft_pick"]]
        age = (self.midseason - born) / pd.Timedelta(days=365.2425) + year - self.first
        share = self.share[max(known for known in self.share if known <= year)].get(player, 0)
        return [age, (age - 27) ** 2, np.log(70 if pd.isna(pick) else pick), share]

    def entry(self, player, year):
        x = (self.raw(player, year) - self.centre) / self.sd
        features = (
            np.r_[x, np.zeros(8)]
            if year == self.first
            else np.r_[np.zeros(4), 1, x[[0, 2]], np.zeros(5)]
        )
        return features[: 12 * self.used]

    def drift(self, player, year):
        """Of the step into `year`."""
        x = (self.raw(player, year - 1) - self.centre) / self.sd
        rookie = self.debut[player] == year - 1 > self.first
        return np.r_[np.zeros(7), 1, rookie, x[[0, 1, 3]]][: 12 * self.used]


def by_id(idata, **options):
    return br.ratings(idata, **options).sort_index()


def edited(stints, change):
    """The stints after `change` has been applied to their table."""
    return br.Stints.from_frame(change(stints.frame), players=stints.players)


def with_new_outcomes(stints, rows):
    """The same games, with other points and the possessions split the other way in `rows`."""

    def change(frame: pd.DataFrame):
        chosen, split = rows(frame), ["home_possessions", "away_possessions"]
        frame.loc[chosen, split] = frame.loc[chosen, split[::-1]].to_numpy()
        for side, points in (("home", 2), ("away", 0)):
            frame.loc[chosen, f"{side}_points"] = points * frame.loc[chosen, f"{side}_possessions"]
        return frame

    return edited(stints, change)


def appearances(stints):
    """A row for each player in each game, with the share of its close possessions."""
    frame = stints.frame.assign(w=stints.weight, close=stints.weight * (np.abs(stints.lead) <= 15))
    frame["opening"] = ~frame.game_id.duplicated()
    rows = frame.melt(
        ["game_id", "date", "season", "home_team", "away_team", "w", "close", "opening"],
        list(frame.filter(regex=r"_\d$")),
        value_name="player_id",
    )
    rows["team"] = rows.home_team.where(rows.variable.str.startswith("home"), rows.away_team)
    keys = ["game_id", "date", "season", "team", "player_id"]
    table = rows.groupby(keys)[["w", "close", "opening"]].sum().reset_index()
    return table.assign(share=table.close / table.game_id.map(frame.groupby("game_id").close.sum()))


def game_logs(stints):
    """Made-up box scores of these games, in which players differ."""
    rows, rng = appearances(stints), np.random.default_rng(0)
    return rows[["game_id", "date", "player_id"]].assign(
        minutes=rows.w / 2,
        ast=rng.poisson(rows.w * (1 + rows.player_id % 5) / 50),
        blk=rng.poisson(rows.w * (1 + rows.player_id % 3) / 100),
    )


def with_shrinking_leads(stints, margin):
    """Stint margins once a hundredth of the lead is given back on every possession."""
    margin, lead = margin.copy(), np.zeros(len(stints.games))
    within = np.arange(len(stints)) - np.searchsorted(stints.game, stints.game)
    for rows in (within == number for number in range(within.max() + 1)):
        margin[rows] -= 0.01 * stints.weight[rows] * lead[stints.game[rows]]
        lead[stints.game[rows]] += margin[rows]
    return margin


def with_margins(stints, margin):
    before = np.cumsum(margin) - margin
    lead = before - before[np.searchsorted(stints.game, stints.game)]
    return replace(
        stints, points=np.column_stack([margin.clip(0), -margin.clip(None, 0)]), lead=lead
    )
