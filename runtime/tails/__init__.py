"""The exact asymptotics of a model's formulas at an end of its domain, without sympy.

The traced graph is run on series in a variable t that grows without bound at that end. `ranges` are their
coefficients, `series` their arithmetic, `functions` and `calculus` the rest, and `end` asks the questions.
`powers` is a short cut for the usual case, and `periodic` covers what no series can.
"""
