"""A stand-in on the loopback interface for the source of downloads, with NBA 2022-23."""

import os
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from benchmarks.harness import DATA


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    """Downloads in this process's children come from the folder."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)) as server:
        os.environ["BAYESRAPM_SOURCE_URL"] = f"http://127.0.0.1:{server.server_port}"
        os.environ["no_proxy"] = "127.0.0.1"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield
        server.shutdown()


def publish(folder):
    """Possessions, schedule, rosters and drafts, in the source's layout. It has no box scores."""
    import pandas as pd

    players = pd.read_csv(DATA / "players.csv")
    picks = players.rename(columns={"player_id": "person_id", "draft_pick": "overall_pick"})
    tables = {
        "possessions/nba_possessions_2023": pd.read_parquet(
            DATA / "layouts/possessions-2022-23.parquet"
        ),
        "schedules/nba_schedule_2023": pd.read_csv(DATA / "layouts/schedule-2022-23.csv"),
        "rosters/rosters_2023": players.rename(columns={"name": "player"}),
    } | {f"draft/draft_{y + 1}": picks[picks["draft_year"] == y] for y in range(1996, 2023)}
    for name, table in tables.items():
        path = Path(folder, f"nba_stats_{name}.parquet")
        path.parent.mkdir(exist_ok=True)
        table.to_parquet(path)
