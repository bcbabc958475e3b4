"""Aït-Sahalia and Mykland's series in epsilon, where the sampling interval is epsilon times a random Delta_0.

`scores` derives the functions of x whose stationary means are needed, `normal_form` or `quadrature` takes those
means, `matrices` puts them together, and `series` is the whole trip.
"""
