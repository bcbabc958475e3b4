"""The functions whose integrals along the path are the score and the information (Theorem 4.1)."""

from dataclasses import dataclass
from functools import lru_cache

from lamperti.runtime.kernels.derivatives import gradient
from lamperti.runtime.kernels.graph import Value
from lamperti.runtime.longrun.formulas import Formulas


@dataclass(frozen=True)
class Block:
    """The drift's parameters with mu_alpha/sigma, or the diffusion's with sigma_beta/sigma."""

    name: str
    members: list[int]
    scores: list[Value]

    @property
    def weight(self) -> int:
        """The information is this times the integral of the scores' products."""
        return 1 if self.name == "drift" else 2


@lru_cache(maxsize=256)
def blocks_of(formulas: Formulas, known: frozenset[int]) -> list[Block]:
    """A parameter in both formulas belongs to the diffusion, which reveals it so much sooner."""
    of_mu, of_sigma = (gradient(value, formulas.parameters) for value in (formulas.mu, formulas.sigma))
    blocks = []
    for name, slopes in (("drift", of_mu), ("diffusion", of_sigma)):
        members = [j for j, slope in enumerate(of_sigma) if j not in known and slope.equals(0) == (name == "drift")]
        blocks += [Block(name, members, [slopes[j] / formulas.sigma for j in members])] if members else []
    return blocks
