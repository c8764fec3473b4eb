"""The options of one call to `fit`."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Self, cast

import numpy as np

from bayesrapm.errors import InputError, require_choice
from bayesrapm.exact.gaussian import Posterior

ENGINES = ("exact", "pymc")


@dataclass(frozen=True)
class FitOptions:
    engine: str
    draws: int
    chains: int
    seed: int
    progressbar: bool
    nuts: dict[str, float]

    @classmethod
    def of(
        cls,
        engine: str,
        draws: int,
        chains: int,
        random_seed: int | np.random.Generator | None,
        progressbar: bool,
        **nuts: float | None,
    ) -> Self:
        require_choice("engine", engine, ENGINES)
        # A seed is recorded, so one is drawn if none is given.
        drawn = random_seed is None or isinstance(random_seed, np.random.Generator)
        seed = (
            int(np.random.default_rng(random_seed).integers(2**31))
            if drawn
            else cast(int, random_seed)
        )
        counts = {
            "draws": (draws, 0 if engine == "exact" else 4),
            "chains": (chains, 1),
            "tune": (nuts.get("tune"), 1),
            "cores": (nuts.get("cores"), 1),
            "random_seed": (seed, 0),
        }
        for name, (count, least) in counts.items():
            if count is not None and not (isinstance(count, Integral) and least <= count < 2**63):
                raise InputError(f"{name} must be a whole number, {least} or more; got {count!r}.")
        if (target_accept := nuts.get("target_accept")) is not None and not 0 < target_accept < 1:
            raise InputError(f"target_accept must lie between 0 and 1; got {target_accept}.")
        given = {name: value for name, value in nuts.items() if value is not None}
        return cls(engine, draws, chains, seed, progressbar, given)

    @property
    def size(self) -> int:
        return self.draws * self.chains

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.Generator(np.random.SFC64(self.seed))

    def draw(self, posterior: Posterior) -> tuple[np.ndarray, np.ndarray]:
        """Independent draws of the coefficients, and of the σ that goes with each."""
        sigma = posterior.draw_sigma(self.size, self.rng)
        return posterior.draw(sigma, self.rng), sigma
