"""Small tables that travel in the metadata of a Parquet file of stints."""

import json
import os
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from bayesrapm.io.tables import Source


def embed(table: pa.Table, **others: pd.DataFrame) -> pa.Table:
    metadata = {
        f"bayesrapm.{name}": other.reset_index().to_json(orient="records", date_format="iso")
        for name, other in others.items()
        if not other.empty
    }
    return table.replace_schema_metadata(metadata or None)


def embedded(source: Source, name: str) -> pd.DataFrame | None:
    if not isinstance(source, str | os.PathLike):
        return None
    try:
        metadata = pq.read_schema(Path(source).absolute()).metadata or {}
        return pd.DataFrame(json.loads(metadata[f"bayesrapm.{name}".encode()]))
    except (KeyError, ValueError):  # not a Parquet file, or not one of ours
        return None
