"""Simulated paths of any model.

A scheme (`schemes`, `adaptive`) is one sub-step, traced to a graph like any formula. `kernel` repeats it for a
pack of paths at once, each at its own pace and on its own stream of random numbers (`streams`). `extent` finds
the interval on which the model lives at given parameters, and `layer` prepares the way off an end of it that
reflects. `simulator` joins these and shares the paths among threads. `bridges` pins both ends.
"""
