"""Running one size's jobs, each in a fork of a process that holds the imports and the inputs."""

import ast
import importlib
import os
import pkgutil
import re
import sys
import tempfile
import warnings

import bayesrapm as br
from benchmarks import inputs, mirror
from benchmarks.forking import forked
from benchmarks.jobs import FUNCTIONS, LEAGUES, SEVERAL

FILE = re.compile(r"\w+\.(?:parquet|csv|nc)\b")


class Workshop:
    """Makes each name or file when a job first needs it, by running the statement that gives it."""

    def __init__(self, size):
        self.fit = "walk" if size in SEVERAL else "ridge"
        self.names = vars(inputs) | {"league": forked(LEAGUES[size], keep=True)[1]}
        self.makers = {made(each): each for each in [*inputs.INPUTS, *FUNCTIONS] if made(each)}
        self.set_ups = {made(each): each for each in inputs.SET_UP}
        self.costs = {}

    def run(self, statement):
        """Its cost. A statement that has already run, for the sake of another, does not again."""
        if statement not in self.costs:
            set_up = [self.set_ups[name] for name in used(statement) if name in self.set_ups]
            for each in [*set_up, statement]:
                self.provide(used(each) - {made(statement)})
            name, code = made(statement), compile(statement, "<job>", "exec")

            def job():
                exec(code, self.names)
                return self.names.get(name)

            self.costs[statement], value = forked(
                job, keep=True, set_up=lambda: self._set_up(set_up)
            )
            if name:
                self.names[name] = value
        return self.costs[statement]

    def provide(self, names):
        for name in names:
            if name == "fit":
                self.provide([self.fit])
                self.names["fit"] = self.names[self.fit]
            elif name in self.makers:
                self.run(self.makers[name])

    def _set_up(self, statements):
        os.environ["BAYESRAPM_CACHE"] = tempfile.mkdtemp(dir=".")
        exec("\n".join(statements), self.names)

    def command(self, line):
        """The line with its names filled in, once its files exist."""
        self.provide([*FILE.findall(line), *re.findall(r"{(\w+)}", line)])
        return line.format_map(self.names)


def made(statement):
    """The name that a statement assigns, or else the file that it writes."""
    if assigned := re.match(r"(\w+) = ", statement):
        return assigned[1]
    written = re.match(r"br\.(save|write_\w+)\(", statement) and FILE.search(statement)
    return written[0] if written else None


def used(statement):
    names = {node.id for node in ast.walk(ast.parse(statement)) if isinstance(node, ast.Name)}
    return names | set(FILE.findall(statement))


def work(size, folder, statements, lines):
    """Each statement's cost, and each command line as it can now be run in the folder."""
    os.chdir(folder)
    warnings.simplefilter("ignore")
    for module in pkgutil.walk_packages(br.__path__, "bayesrapm."):
        if module.name != "bayesrapm.__main__":
            importlib.import_module(module.name)
    if any("download" in job for job in [*statements, *lines]):
        forked(lambda: mirror.publish(folder.parent))
    workshop, costs = Workshop(size), {}
    for statement in statements:
        try:
            costs[statement] = workshop.run(statement)
        except ChildProcessError:
            costs[statement] = None
        print(f"{size}: {statement}: {costs[statement] or 'failed'}", file=sys.stderr)
    return costs, {line: workshop.command(line) for line in lines}
