"""The options of one call to `fit`."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Self

import numpy as np

from bayesrapm.errors import InputError, require_choice
from bayesrapm.exact.conjugate import Posterior
from bayesrapm.results.write import DERIVED

if TYPE_CHECKING:
    import pymc as pm

    from bayesrapm.sampling.nuts import Trace

ENGINES = ("exact", "pymc")


@dataclass(frozen=True)
class Run:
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
        random_seed: int | None,
        progressbar: bool,
        **nuts: float | None,
    ) -> Self:
        require_choice("engine", engine, ENGINES)
        seed = int(np.random.default_rng().integers(2**31)) if random_seed is None else random_seed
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

    def sample(self, model: "pm.Model", **defaults: float) -> "Trace":
        """Run NUTS. `defaults` are the model's own, and give way to the caller's options."""
        from bayesrapm.sampling.nuts import sample

        options = {"draws": self.draws, "chains": self.chains, "seed": self.seed}
        return sample(
            model, DERIVED, progress_bar=self.progressbar, **options, **defaults | self.nuts
        )
