"""The exact transition density of any model, from its Green's function.

In the straightened coordinate z the generator is (u'' + b u')/a. The Laplace transform in time of the density
is built from the two solutions of u'' + b u' = s a u that decay away from the step, and a sum over a parabola
in the complex plane of s inverts it. Each step has its own parabola, through its own saddle point, and its own
mesh, so that durations may differ and far tails keep their relative accuracy.

`survey` samples the model around each step, `contour` places the parabolas, `mesh` cuts the three legs (behind
x0, from x0 to x1, beyond x1) into cells, and `ends` closes the outer two. `magnus` solves a cell, `sweep` carries
a solution through it, and `transform` does so along the legs and sums over the parabola. `plan` joins these,
`inversion` repeats a plan with more effort where needed, and `halves` takes the steps that even this fails.
`saddle` takes those that are too long for a mesh.

Many steps can share one mesh, the `line`, which `trail` sweeps. On it `resolvent` gives the Green's function itself,
and `window` inverts it for a range of durations. `crowds` finds the steps for which that is the cheaper way.
"""
