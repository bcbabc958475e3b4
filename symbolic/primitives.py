"""Operations that stay unevaluated in a derivation. The runtime has a function of each name."""

import sympy as sp

power = sp.Function("power")  # power(b, e) = exp(e log b), for b > 0
sign = sp.Function("sign")  # 1 at zero, so that its square is always 1
log_ratio = sp.Function("log_ratio")  # log_ratio(a, b, a - b) = log(a/b), accurate however close a is to b
require = sp.Function("require")  # require(c, v) = v where c > 0, undefined elsewhere
mean = sp.Function("mean")  # the integral over s from 0 to 1
running = sp.Function("running")  # running(g, s): the integral of g from 0 to s
where = sp.Function("where")  # where(c, a, b) = a where c > 0, else b
log1p = sp.Function("log1p")
phi1 = sp.Function("phi1")  # (exp(a) - 1)/a, smooth through 0
phi2 = sp.Function("phi2")  # (exp(a) - 1 - a)/a**2, smooth through 0
log_bessel = sp.Function("log_bessel")  # log_bessel(v, z) = log I_v(z) - z, for v > -1
