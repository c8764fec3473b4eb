import argparse
import re

import bayesrapm as br
from bayesrapm.cli.arguments import parser
from benchmarks.jobs import COMMANDS, FUNCTIONS

# Errors are not jobs, and the base class is timed through its three models.
NOT_JOBS = {"InputError", "DataWarning", "SamplingWarning", "RAPM", "plots", "__version__"}
MODELS = ["RidgeRAPM", "NailRAPM", "RandomWalkRAPM"]


def test_the_product_benchmark_has_every_public_function_and_class():
    public = {*br.__all__, *(f"plots.{name}" for name in br.plots.__all__)} - NOT_JOBS
    timed = set(re.findall(r"\bbr\.((?:plots\.)?\w+)", "\n".join(FUNCTIONS)))
    assert timed == public


def test_the_product_benchmark_fits_and_updates_every_model():
    timed = set(re.findall(r"br\.(\w+)\(\)\.(\w+)", "\n".join(FUNCTIONS)))
    assert timed >= {(model, method) for model in MODELS for method in ("fit", "update")}


def test_the_product_benchmark_has_every_command():
    (commands,) = [a for a in parser()._actions if isinstance(a, argparse._SubParsersAction)]
    assert {line.split()[0] for line in COMMANDS} == {*commands.choices, "--help"}
