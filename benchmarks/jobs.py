"""What the product benchmark runs, and at which sizes.

A job is a Python statement or a command line. It may use any name or file that another one makes,
and those of `inputs.py`.
"""

from benchmarks.harness import COLLEGES, DATA, nba, simulated, wnba

LEAGUES = {
    "WNBA": wnba,
    "NBA": lambda: nba(1, later=4),
    "10 seasons": lambda: nba(10),
    "30 seasons": lambda: simulated(seasons=30, random_seed=30),
    **COLLEGES,
}
ALL, NBA, SEVERAL = list(LEAGUES), ["NBA"], ["10 seasons", "30 seasons"]
ONE_SEASON = [size for size in ALL if size not in SEVERAL]
WITH_TEAMS = ALL[1:]  # the WNBA's file names none
# One league of each kind, for jobs that would take most of the run if they had them all.
TYPICAL = ["NBA", "10 seasons", "Conferences"]
# Simulated leagues have no shots, rebounds or box scores.
REAL_SEASON, REAL_DECADE = (NBA, ["10 seasons"]) if DATA else ([], [])

DATA_JOBS = {
    "br.simulate(**shape)": ALL,
    "br.write_stints(stints, 'stints.parquet')": ALL,
    "br.write_stints(stints, 'stints.csv')": ALL,
    "br.read_stints('stints.parquet')": ALL,
    "br.read_stints('stints.csv')": ALL,
    "br.Stints.from_frame(frame)": ALL,
    "br.concat(stints.split())": ALL,
    "stints.select(start=midseason).filter('abs(lead) < 20').weighted('1 + (lead > 0)')": ALL,
    "br.download('nba', '2022-23')  # from a local mirror": REAL_SEASON,
}
FITS = {
    "ridge = br.RidgeRAPM().fit(stints)": ALL,
    "sweep()  # scikit-learn": ["WNBA", *TYPICAL],
    "sides = br.RidgeRAPM(offense_defense=True).fit(last)": [*ONE_SEASON, "10 seasons"],
    "br.RidgeRAPM('learn').fit(stints)": ["WNBA", *TYPICAL],
    "termed = br.RidgeRAPM(terms=[br.Effect('team'), br.Pairs()]).fit(last)": [*NBA, "Conferences"],
    "br.RidgeRAPM(terms=[br.Group('team')]).fit(last)": [*NBA, "Conferences"],
    "br.RidgeRAPM(terms=[Period()]).fit(stints)  # a br.Term": NBA,
    "br.RidgeRAPM(covariates=[br.Covariate('running_lead')]).fit(stints)": NBA,
    "br.RidgeRAPM(offense_defense=True, target='rebounding').fit(stints)": REAL_SEASON,
    "br.RidgeRAPM(target=br.Target('fg3m', per='fg3a')).fit(stints)": REAL_SEASON,
    "nail = br.NailRAPM().fit(stints)": ALL,
    "walk = br.RandomWalkRAPM().fit(stints)": ALL,
    "br.RandomWalkRAPM(box_scores=logs).fit(stints)": REAL_DECADE,
    "br.RidgeRAPM().update(ridge, tonight)": ALL,
    "br.NailRAPM().update(nail, tonight)": TYPICAL,
    "br.RandomWalkRAPM().update(walk, tonight)": [*TYPICAL, "30 seasons"],
    "br.save(fit, 'fit.nc')": ALL,
    "br.load('fit.nc')": ALL,
}
PYMC = {
    "br.RidgeRAPM(0.03).build(stints)": ["WNBA", *TYPICAL],
    "br.RidgeRAPM(0.03).fit(stints, engine='pymc')": ["WNBA", "NBA", "Conferences"],
    "br.RidgeRAPM(likelihood=br.Likelihood(student_t, nu=NU)).fit(stints, engine='pymc')": ["WNBA"],
    "br.RidgeRAPM(priors={'rating': br.Prior('StudentT', nu=4)}).fit(stints, engine='pymc')": NBA,
    "with own_model: br.add_likelihood(stints, own_model['rating'])": [
        "WNBA",
        "NBA",
        "Conferences",
    ],
    "br.as_result(trace, stints)": ["WNBA", "NBA"],
}
QUESTIONS = {
    "table = br.ratings(fit)": ALL,
    "br.write_table(table, 'ratings.xlsx')": ALL,
    "br.ratings(walk, date=midseason)": ["WNBA", *TYPICAL, "30 seasons"],
    "br.history(walk, [star])": ["WNBA", "NBA", *SEVERAL],  # a college season takes minutes
    "br.effects(termed, 'team')": [*NBA, "Conferences"],
    "br.ranks(fit)": ALL,
    "br.contrast(fit, *last.player_ids[:2])": ALL,
    "br.predict(fit, last)": ALL,
    "br.coverage(fit, last)": ALL,
    "br.career(fit, star)": SEVERAL,
    "br.improvement(fit, star)": SEVERAL,
    "br.aging_curve(fit)": SEVERAL,
    "br.projection(walk)": ALL,
    "br.forecast(fit, games)": WITH_TEAMS,
    "br.forecast(sides, games)": [*NBA, "Conferences"],
    "br.forecast(fit, next_season)": WITH_TEAMS,
    "br.expected_minutes(fit, games)": WITH_TEAMS,
    "wins = br.standings(fit, next_season)": WITH_TEAMS,
    "br.standings(fit, games)": WITH_TEAMS,
    "br.value(fit)": WITH_TEAMS,
    "br.value(walk, ahead=[1, 2, 3])": WITH_TEAMS,
    "br.trade(fit, {star: None})": WITH_TEAMS,
    "fives = br.lineups(fit, team)": WITH_TEAMS,
}
CHECKS = {
    "br.loo(fit)": ALL,
    "br.loo(fit, by='stint')": ALL,
    "br.compare(two)": ["WNBA", *TYPICAL],
    "br.compute_log_likelihood(fit_of_400_draws)": ALL,
    "br.sample_posterior_predictive(fit_of_400_draws)": ALL,
    "resampled = br.bootstrap(br.RidgeRAPM(0.03), last)": ONE_SEASON,
    "refits()  # scikit-learn": ["WNBA", "NBA", "Conferences"],
    "scores = br.backtest({'nail': br.NailRAPM()}, stints)": ["WNBA", *TYPICAL, "30 seasons"],
    "br.backtest({'walk': br.RandomWalkRAPM()}, stints, refit=1, rosters=available)": REAL_DECADE,
    "br.backtest({'darko': br.OutsideRatings(darko)}, stints)": REAL_DECADE,
    "br.backtest({'line': br.OutsideForecasts(lines, 'closing')}, stints)": REAL_DECADE,
}
PLOTS = {
    "draw(br.plots.ratings(fit))": ALL,
    "draw(br.plots.ranks(fit))": ALL,
    "draw(br.plots.coverage(fit, last))": ALL,
    "draw(br.plots.pit(fit, last))": ALL,
    "draw(br.plots.penalty_path(ridge))": WITH_TEAMS,
    "draw(br.plots.offense_defense(sides))": ONE_SEASON,
    "draw(br.plots.bootstrap(resampled))": ONE_SEASON,
    "draw(br.plots.careers(fit, [star]))": SEVERAL,
    "draw(br.plots.aging(fit))": SEVERAL,
    "draw(br.plots.history(walk, [star]))": ["WNBA", "NBA", "10 seasons"],
    "draw(br.plots.backtest(scores))": TYPICAL,
    "draw(br.plots.calibration(scores))": TYPICAL,
    "draw(br.plots.standings(wins))": WITH_TEAMS,
    "draw(br.plots.lineups(fives))": WITH_TEAMS,
    "br.plots.labeller(fit)": ALL,
    "br.report(fit, 'page.html')": ALL,
}
FUNCTIONS = DATA_JOBS | FITS | PYMC | QUESTIONS | CHECKS | PLOTS

COMMANDS = {
    "--help": NBA,
    "demo": NBA,
    "simulate league.parquet": NBA,
    "download nba 2022-23  # from a local mirror": REAL_SEASON,
    "fit stints.parquet": ALL,
    "fit stints.parquet --engine pymc  # first compile": NBA,
    "fit stints.parquet --engine pymc": NBA,
    "update fit.nc tonight.parquet --out updated.nc": TYPICAL,
    "report fit.nc": TYPICAL,
    "forecast fit.nc next_season.csv --days 1": TYPICAL,
    "standings fit.nc next_season.csv": TYPICAL,
    "lineups fit.nc '{team}'": TYPICAL,
    "value fit.nc": TYPICAL,
    "trade fit.nc {star}=": TYPICAL,
    "projection fit.nc": ["10 seasons"],
    "backtest stints.parquet --model nail": ["10 seasons"],
}
