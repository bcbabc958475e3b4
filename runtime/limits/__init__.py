"""Jeong and Park's limit theory, for the estimates from a long and densely observed path.

`scores` are its integrands and `information` their integrals. Where those diverge, `natural` describes the tails
in natural scale, and `directions` sorts combinations of the parameters by their rates. `blocks` puts the results
together, `law` samples them, with `brownian` for Theorem 4.5, and `analysis` is the front.
"""
