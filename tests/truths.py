"""Reference values that share no code with the package: exact laws, and the series in 100 digits."""

from functools import cache

import mpmath
import numpy as np
import sympy as sp

mp = mpmath.mp
mp.dps = 100


@cache
def _gauss():
    return mpmath.calculus.quadrature.GaussLegendre(mp).calc_nodes(4, mp.prec)


class Series:
    """The log density through dt**3, by the closed forms that divide by h, which only many digits survive."""

    def __init__(self, drift, diffusion, names):
        x = sp.Symbol("x", real=True)
        symbols = {"x": x, **{name: sp.Symbol(name, real=True) for name in names}}
        mu, sigma = (sp.sympify(formula, symbols, rational=True) for formula in (drift, diffusion))
        nu = mu / sigma - sigma.diff(x) / 2
        lam = -(nu**2 + sigma * nu.diff(x)) / 2
        smooth = [f.replace(sp.DiracDelta, lambda *_: 0) for f in (sigma, nu, lam, sigma * lam.diff(x))]
        self._local = sp.lambdify(list(symbols.values()), smooth, "mpmath", cse=True)

    def __call__(self, x1, x0, dt, theta, order):
        x0, dt, theta = mp.mpf(x0), mp.mpf(dt), [mp.mpf(value) for value in theta]
        x1 = mp.mpf(x1) + mp.mpf("1e-16") * (x1 == x0)
        h = girsanov = first = second = 0
        for node, weight in _gauss():
            sigma, nu, lam, _ = self._local((x0 + x1 + node * (x1 - x0)) / 2, *theta)
            dy = weight * (x1 - x0) / (2 * sigma)
            h, girsanov, first, second = h + dy, girsanov + nu * dy, first + lam * dy, second + lam**2 * dy
        (_, _, lam0, slope0), (sigma1, _, lam1, slope1) = self._local(x0, *theta), self._local(x1, *theta)
        f1 = first / h
        f2 = (lam0 + lam1 - 2 * f1) / (2 * h**2)
        f3 = (h * (slope1 - slope0) - 6 * (lam0 + lam1) + 12 * f1) / (4 * h**4) + (second / h - f1**2) / (2 * h**2)
        leading = girsanov - h**2 / (2 * dt) - mp.log(2 * mp.pi * dt * sigma1**2) / 2
        return leading + sum(f * dt ** (k + 1) for k, f in enumerate([f1, f2, f3][:order]))


def differences(function, theta):
    """Gradient and Hessian by central differences of a function that is good to 40 digits."""
    step, count = mp.mpf("1e-10"), len(theta)

    @cache
    def at(*moves):
        return function([mp.mpf(t) + step * sum(s for j, s in moves if j == k) for k, t in enumerate(theta)])

    def second(i, j):
        both = at((i, 1), (j, 1)) + at((i, -1), (j, -1)) + 2 * at()
        return (both - at((i, 1)) - at((i, -1)) - at((j, 1)) - at((j, -1))) / (2 * step**2)

    gradient = [(at((i, 1)) - at((i, -1))) / (2 * step) for i in range(count)]
    hessian = [[second(min(i, j), max(i, j)) for j in range(count)] for i in range(count)]
    return np.array(gradient, dtype=float), np.array(hessian, dtype=float)


def ou_logpdf(x1, x0, dt, theta):
    kappa, mu, sigma = map(mp.mpf, theta)
    variance = -(sigma**2) * mp.expm1(-2 * kappa * dt) / (2 * kappa)
    return -((x1 - mu - (x0 - mu) * mp.exp(-kappa * dt)) ** 2) / (2 * variance) - mp.log(2 * mp.pi * variance) / 2


def cir_logpdf(x1, x0, dt, theta):
    kappa, mu, sigma = map(mp.mpf, theta)
    c, q = -2 * kappa / (sigma**2 * mp.expm1(-kappa * dt)), 2 * kappa * mu / sigma**2 - 1
    u, v = c * x0 * mp.exp(-kappa * dt), c * x1
    return mp.log(c * mp.besseli(q, 2 * mp.sqrt(u * v), maxterms=10**6)) - u - v + q / 2 * mp.log(v / u)


def cir_path(theta, x0, dt, n, seed):
    kappa, mu, sigma = theta
    rng, path = np.random.default_rng(seed), [x0]
    for step in np.broadcast_to(dt, n):
        c = 4 * kappa / (sigma**2 * -np.expm1(-kappa * step))
        path.append(rng.noncentral_chisquare(4 * kappa * mu / sigma**2, c * path[-1] * np.exp(-kappa * step)) / c)
    return np.array(path)


def euler_path(mu, sigma, x0, dt, n, seed, substeps=5):
    """`mu` and `sigma` are Python functions."""
    x, path, h = x0, [x0], dt / substeps
    for shocks in (np.random.default_rng(seed).standard_normal((n, substeps)) * h**0.5).tolist():
        for shock in shocks:
            x += mu(x) * h + sigma(x) * shock
        path.append(x)
    return np.array(path)


# CIR after smooth changes of variable that no closed form recognises: formulas, y(x), and log dy/dx.
DISGUISES = {
    "log": ("(kappa*(mu - exp(x)) - sigma**2/2)*exp(-x)", "sigma*exp(-x/2)", np.log, lambda x: -np.log(x)),
    "expm1": (
        "(1 + x)*(kappa*(mu - log(1 + x)) + sigma**2*log(1 + x)/2)",
        "sigma*(1 + x)*sqrt(log(1 + x))",
        np.expm1,
        lambda x: x,
    ),
    "ratio": (
        "kappa*(1 - x)*(mu*(1 - x) - x) - sigma**2*x*(1 - x)**2",
        "sigma*sqrt(x)*(1 - x)**1.5",
        lambda x: x / (1 + x),
        lambda x: -2 * np.log1p(x),
    ),
}


def cir_mean_and_variance(x0, dt, theta):
    kappa, mu, sigma = theta
    decay = np.exp(-kappa * dt)
    return mu + (x0 - mu) * decay, sigma**2 / kappa * (1 - decay) * (x0 * decay + mu * (1 - decay) / 2)
