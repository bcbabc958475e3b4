"""Sums over many steps at a cost that does not grow with their number.

A log density is a smooth function of where a step starts and how far it goes. On each cell of a grid it equals, to
rounding, the polynomial through its values at some Chebyshev points. So its sum over the steps in the cell is a
weighted sum of those values, and the weights depend on the data alone. The polynomial's last coefficients tell, at
every call, whether that holds.
"""
