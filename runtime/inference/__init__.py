"""Tests, intervals and bias corrections that hold over a finite span.

`profile` gives the statistic, the signed root of the likelihood ratio. `primary` simulates its law, and that of
the estimates' errors, by Jeong and Park's Theorem 4.1, in the directions that `blocks` picks. `intervals`
inverts the test, and `bias` carries simulated errors over to parameters that enter nonlinearly.
"""
