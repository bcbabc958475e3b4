"""Time the workbench's derivations, each in a new process, and Aït-Sahalia's recursion in plain sympy beside them."""

import subprocess
import sys

SETUP = """
import time
import sympy as sp
import lamperti as lp
from lamperti.symbolic import Workbench, check_register

def plain(mu, order):
    x0, x1, w, s = sp.symbols("x0 x1 x s")
    mu = sp.sympify(mu)
    potential, c = -(mu**2 / s**2 + mu.diff(w)) / 2, sp.S.One
    for j in range(1, order + 1):
        integrand = sp.Poly((w - x0) ** (j - 1) * (potential * c + s**2 * c.diff(w, 2) / 2), w).integrate()
        c = (j * (integrand - integrand.eval(x0))).quo(sp.Poly((w - x0) ** j, w)).as_expr()

start = time.process_time()
"""
CUBIC = "a + b*x + c*x**2 + d*x**3"
SERIES = "Workbench('a - k*x**3', 'sqrt(b + c*x**2)').sampling_series"
TASKS = {
    "c_0 to c_4 of a cubic drift": f"Workbench('{CUBIC}', 's').hermite_coefficients(4)",
    "the same, by (4.6) on sympy's polynomials": f"plain('{CUBIC}', 4)",
    "c_0 to c_2 of CEV": "Workbench('kappa*(mu - x)', 'sigma*x**gamma').hermite_coefficients(2)",
    "Lemma 3.1 for Milstein's density, unknown functions": "Workbench().limits('milstein').holds",
    "PFML through epsilon, unknown functions": "Workbench().sampling_series('pfml', 1)",
    "PFML through epsilon**3, 4 parameters, in numbers": f"{SERIES}('pfml', 3, params=[0.5, 1, 1, 0.25], "
    "law=lp.sampling.Uniform(1))",
    "the whole register": "assert check_register()",
}

if __name__ == "__main__":
    for name, task in TASKS.items():
        program = f"{SETUP}\n{task}\nprint(time.process_time() - start)"
        seconds = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
        print(f"| {name} | {float(seconds):.2f} |", flush=True)
