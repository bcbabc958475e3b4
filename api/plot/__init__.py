"""Figures of fits, studies and data. They need matplotlib, which is imported when the first is drawn.

Each function returns its Figure. `ax` gives it existing axes to draw on: one for each panel.
"""

from lamperti.plot.costs import sampling_costs
from lamperti.plot.diagnostics import residuals
from lamperti.plot.estimates import finite_sample, profiles, rolling
from lamperti.plot.fans import forecast, paths
from lamperti.plot.fitted import coefficients, stationary
from lamperti.plot.page import overview
from lamperti.plot.spacing import intervals

__all__ = [
    "coefficients",
    "finite_sample",
    "forecast",
    "intervals",
    "overview",
    "paths",
    "profiles",
    "residuals",
    "rolling",
    "sampling_costs",
    "stationary",
]
