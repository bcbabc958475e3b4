"""The strongest rival: CEV's log series of order 2, derived on paper and compiled by JAX.

With q = 1 - gamma, v = x**q/sigma and r = 1/x, the unit diffusion is y = v/q, and its drift is
m = kappa*(mu*r - 1)*v - gamma/(2*v). Every integral follows from ∫ v**a r**b dy = v**(a + 1) r**b/((a + 1)*q - b).
Each observation takes one exponential, which its two steps share. The sum of ∫ m dy telescopes, and log x, 1/x and
the sum of log x are prepared once. The form is singular at gamma = 1/3, 1/2, 2/3 and 1.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

jax.config.update("jax_enable_x64", True)
jax.config.update("jax_cpu_enable_async_dispatch", False)
_WIDE = {"xla_cpu_prefer_vector_width": 512}
_SHORT = 2e-3  # below this step in y, the divided differences lose more than the trapezoid rule does


def loglik(*arguments: jax.Array) -> jax.Array:
    kappa, mu, sigma, gamma, log_x, r, log_sum, dt = arguments
    q, pull, n = 1 - gamma, kappa * mu, len(r) - 1
    v = jax.lax.optimization_barrier(jnp.exp(q * log_x - jnp.log(sigma)))  # or XLA repeats it for each use
    w, pulled, bend = 1 / v, pull * r, gamma * (gamma + 2 * q) / 4

    # m**2 + m' less its constant, and the integral of that in y, times q.
    potential = (v * (pulled - kappa)) ** 2 - 2 * gamma * pulled + bend * w * w
    cubic = pulled * (pulled * (q / (3 * q - 2)) - 2 * kappa * q / (3 * q - 1)) + kappa**2 / 3
    integral = v * (v * v * cubic + 2 * q * pulled) - bend * w

    step, ends = jnp.diff(v), (potential[1:] + potential[:-1]) / 2
    short = jnp.abs(step) < _SHORT * jnp.abs(q)
    inverse = 1 / jnp.where(short, 1, step)
    excess = jnp.where(short, 0, jnp.diff(integral) * inverse - ends)
    steps = step * step * (-0.5 / (q * q * dt)) - dt / 2 * (ends + excess * (1 - dt * q * q * inverse * inverse))

    def drift_integral(i: int) -> jax.Array:
        square = jnp.exp(2 * q * log_x[i]) / sigma**2
        return square * (pull * r[i] / (2 * q - 1) - kappa / (2 * q)) - gamma / 2 * log_x[i]

    constant = jnp.log(2 * jnp.pi * dt * sigma**2) + dt * kappa * (gamma - q)
    return steps.sum() + drift_integral(-1) - drift_integral(0) - gamma * log_sum - n / 2 * constant


def rivals(x: np.ndarray, dt: float, theta: np.ndarray) -> list[list[Callable[[], np.ndarray]]]:
    """The ways to get the value, the score and the Hessian, with all arguments already on the device.

    Each parameter is an argument of its own, so that JAX sees which derivatives are zero. The Hessian's lower
    triangle is compiled row by row, which runs several times as fast as `jax.hessian` does.
    """
    arguments = jax.device_put((*theta, np.log(x), 1 / x, np.log(x[1:]).sum(), np.float64(dt)))

    def compiled(*functions: Callable[..., object]) -> Callable[[], np.ndarray]:
        jitted = [jax.jit(lambda *a, f=f: jnp.array(f(*a)), compiler_options=_WIDE) for f in functions]
        return lambda: np.hstack([f(*arguments) for f in jitted])

    def forward(count: int) -> Callable[..., object]:
        return lambda *a: [jax.jacfwd(loglik, j)(*a) for j in range(count)]

    def reverse(count: int) -> Callable[..., object]:
        return jax.grad(loglik, tuple(range(count)))

    return [
        [compiled(loglik)],
        [compiled(mode(4)) for mode in (forward, reverse)],
        [compiled(*(jax.jacfwd(mode(i + 1), i) for i in range(4))) for mode in (forward, reverse)],
    ]
