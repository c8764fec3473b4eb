"""Two BLAS threads should never be slower than one."""

from threadpoolctl import threadpool_limits

import bayesrapm as br
from benchmarks.harness import heading, nba, row, warm, wnba


def main():
    small, season, decade = wnba(), nba(1), nba(10)
    idata = br.RidgeRAPM().fit(season)
    jobs = {
        "Ridge, WNBA": lambda: br.RidgeRAPM().fit(small),
        "Random walk, WNBA": lambda: br.RandomWalkRAPM().fit(small),
        "Ridge": lambda: br.RidgeRAPM().fit(season),
        "Offense and defense": lambda: br.RidgeRAPM(offense_defense=True).fit(season),
        "Bootstrap": lambda: br.bootstrap(br.RidgeRAPM(0.03), season),
        "LOO": lambda: br.loo(idata),
        "Predict": lambda: br.predict(idata, season),
        "NAIL, ten seasons": lambda: br.NailRAPM().fit(decade, progressbar=False),
        "Random walk, ten seasons": lambda: br.RandomWalkRAPM().fit(decade, progressbar=False),
    }
    heading("Job", "One thread (s)", "Two (s)", "Speed-up")
    for name, job in jobs.items():
        seconds = []
        for threads in (1, 2):
            with threadpool_limits(threads):
                seconds.append(warm(job, 3 if "ten" in name else 15)[0])
        row(name, *seconds, seconds[0] / seconds[1])
