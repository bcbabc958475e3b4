"""Jeong and Park (2014), on the asymptotics of maximum likelihood for diffusions."""

from lamperti.symbolic.register.entry import Paper
from lamperti.symbolic.register.jeong_park import densities, examples, laws, lemmas, null_recurrence
from lamperti.symbolic.register.jeong_park.setting import settings

PAPER = Paper(
    "jeong-park",
    "Jeong and Park",
    "A step goes from x0 to x1 in time t. Primes are derivatives in the state. A subscript 0 marks the true "
    "parameters; without it a function is taken at θ. The limits of l are taken at (0, x, x).",
    (*laws.ENTRIES, *densities.ENTRIES, *lemmas.ENTRIES, *examples.ENTRIES, *null_recurrence.ENTRIES),
    settings,
)
