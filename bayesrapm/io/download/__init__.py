"""Public seasons, made from the files that sportsdataverse publishes."""

from bayesrapm.io.download.api import CREDIT, download, download_files

__all__ = ["CREDIT", "download", "download_files"]
