"""Aït-Sahalia and Mykland (NBER Technical Working Paper 276), on random and discrete sampling."""

from lamperti.symbolic.register.ait_sahalia_mykland import densities, information, intervals, ornstein_uhlenbeck, pseudo
from lamperti.symbolic.register.ait_sahalia_mykland.setting import settings
from lamperti.symbolic.register.entry import Paper

PAPER = Paper(
    "ait-sahalia-mykland",
    "Aït-Sahalia and Mykland",
    "A step goes from x0 to x1 in time t = ε Δ₀, and s is σ². Primes are derivatives in the state, and E[ ] of a "
    "function is its stationary mean. m and v are the mean and the variance of Δ₀. K_χ and K_Δ are E Var[χ² | χ²Δ₀] "
    "and E Var[Δ₀ | χ²Δ₀]. The intervals are independent of the state. Each statement takes what it builds on in the "
    "corrected form.",
    (*densities.ENTRIES, *information.ENTRIES, *intervals.ENTRIES, *pseudo.ENTRIES, *ornstein_uhlenbeck.ENTRIES),
    settings,
)
