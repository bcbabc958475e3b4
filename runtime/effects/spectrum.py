"""The generator's eigenfunctions on a mesh, and their derivatives in the parameters.

With m the stationary density, the transition density is m(x1) times the sum of phi(x0) phi(x1) exp(-rate t).
"""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from lamperti.runtime.arrays import Floats
from lamperti.runtime.effects.mesh import Mesh
from lamperti.runtime.kernels.derivatives import gradient
from lamperti.runtime.kernels.graph import Value
from lamperti.runtime.longrun.formulas import Formulas, Process

_DEGENERATE = 1e-7  # rates that differ by less, relatively, are not told apart


@lru_cache(maxsize=64)
def _functions(formulas: Formulas, estimated: tuple[int, ...]) -> list[Value]:
    chosen = [formulas.parameters[j] for j in estimated]
    return [row for f in (formulas.log_slope, formulas.sigma) for row in (f, *gradient(f, chosen))]


class Spectrum:
    """`log_density` and `log_sigma` hold a function, and then its derivative in each estimated parameter."""

    def __init__(self, formulas: Formulas, theta: Sequence[float], estimated: tuple[int, ...], mesh: Mesh) -> None:
        self.mesh, functions = mesh, _functions(formulas, estimated)
        slopes, sigmas = np.split(Process(formulas, tuple(theta)).at(mesh.gauss.x, *functions), 2)
        self.log_sigma = np.concatenate([np.log(sigmas[:1] / mesh.gauss.jacobian), sigmas[1:] / sigmas[0]])  # of u
        logs = mesh.running(slopes * mesh.gauss.jacobian)
        logs[0] += mesh.nodes.log_jacobian
        logs[0] -= logs[0].max()
        weights = np.exp(logs[0]) * mesh.widths * mesh.element.weights
        self.weights = weights / weights.sum()
        logs -= np.append(np.log(weights.sum()), (logs[1:] * self.weights).sum(axis=(1, 2)))[:, None, None]
        self.log_density, self.masses = logs, mesh.gathered([self.weights])[0]
        self.defined = bool(np.isfinite(logs).all() and np.isfinite(self.log_sigma).all() and self.masses.all())

    @cached_property
    def metric(self) -> Floats:
        """The mean square of the change in the logs of the stationary density and of sigma."""
        rows = np.hstack([(logs[1:] * np.sqrt(w)).reshape(len(logs) - 1, -1) for logs, w in self._weighted])
        result: Floats = rows @ rows.T
        return result

    @property
    def _weighted(self) -> list[tuple[Floats, Floats]]:
        return [(self.log_density, self.weights), (self.log_sigma, self._gauss_weights)]

    @cached_property
    def _at_gauss(self) -> Floats:
        element = self.mesh.element
        result: Floats = self.log_density @ element.at(element.gauss).T
        return result

    @cached_property
    def _gauss_weights(self) -> Floats:
        result: Floats = np.exp(self._at_gauss[0]) * self.mesh.widths * self.mesh.element.gauss_weights
        return result

    @cached_property
    def _decomposition(self) -> tuple[Floats, Floats, Floats]:
        """Minus the generator is B'B. B's singular values keep the slow rates accurate however fine the mesh."""
        mesh, inner = self.mesh, slice(*self.mesh.walls)
        scale = (np.sqrt(self._gauss_weights / 2) * np.exp(self.log_sigma[0]) / mesh.widths)[inner]
        matrix = np.zeros((mesh.size - 1, mesh.size))
        rows = np.arange(mesh.size - 1).reshape(*scale.shape, 1)
        matrix[rows, mesh.unknowns[inner, None]] = scale[..., None] * mesh.element.slope
        left, values, right = np.linalg.svd(matrix / np.sqrt(self.masses), full_matrices=False)
        fluxes = np.column_stack([np.zeros(len(left)), (left * values)[:, ::-1]])
        return fluxes, np.append(0, values[::-1] ** 2), np.column_stack([np.sqrt(self.masses), right[::-1].T])

    @property
    def rates(self) -> Floats:
        """Rising from 0."""
        return self._decomposition[1]

    @property
    def vectors(self) -> Floats:
        """Orthonormal columns: the eigenfunctions times the roots of the masses."""
        return self._decomposition[2]

    def modes(self, count: int, parameters: int) -> tuple[Floats, Floats, Floats]:
        """The first eigenfunctions, as columns; and in the first parameters their derivatives, and those of their
        rates times themselves. Modes of one rate mix in the last, which spares a division by their distance."""
        fluxes, rates, vectors = self._decomposition
        functions = vectors / np.sqrt(self.masses)[:, None]
        of_flux = (self._at_gauss[1:] + 2 * self.log_sigma[1:])[:, slice(*self.mesh.walls)].reshape(-1, len(fluxes), 1)
        of_mass = self.mesh.gathered(self.log_density[1:] * self.weights) / self.masses
        mass = vectors.T @ (of_mass[:parameters, :, None] * vectors[:, :count])
        middles, gaps = (rates[:count] + rates[:, None]) / 2, rates[:count] - rates[:, None]
        change = fluxes.T @ (of_flux[:parameters] * fluxes[:, :count]) - middles * mass
        close = np.abs(gaps) <= _DEGENERATE * middles
        turned = change / np.where(close, np.inf, gaps) - mass / 2
        among = np.flatnonzero(close.any(axis=1))
        return functions[:, :count], functions @ turned, functions[:, among] @ (change * close)[:, among]
