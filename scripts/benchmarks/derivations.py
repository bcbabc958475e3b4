"""The workbench's derivations, each in a new process."""

from collections.abc import Iterator

from benchmarks.tables import Table, duration
from benchmarks.timing import process

PROGRAM = """
import time
import lamperti as lp
from lamperti.symbolic import Workbench
start = time.process_time()
{}
print(time.process_time() - start)
"""
TASKS = {
    "c₀ to c₄ of a cubic drift": "Workbench('a + b*x + c*x**2 + d*x**3', 's').hermite_coefficients(4)",
    "c₀ to c₂ of CEV": "Workbench('kappa*(mu - x)', 'sigma*x**gamma').hermite_coefficients(2)",
    "Lemma 3.1 for Milstein's density, unknown functions": "Workbench().limits('milstein').holds",
    "PFML's series through ε, unknown functions": "Workbench().sampling_series('pfml', 1)",
    "PFML's series through ε³, four parameters, in numbers": "Workbench('a - k*x**3', 'sqrt(b + c*x**2)')"
    ".sampling_series('pfml', 3, params=[0.5, 1, 1, 0.25], law=lp.sampling.Uniform(1))",
}


def tables() -> Iterator[Table]:
    table = Table("Derivations", "In a new process, after imports.", ("Task", "Time"))
    for label, task in TASKS.items():
        table.add(label, duration(seconds := float(process("-c", PROGRAM.format(task))[1])))
        table.hold(label, seconds, 2, "2 s")
    yield table
