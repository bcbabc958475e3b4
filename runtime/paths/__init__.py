"""Simulated paths of any model.

A scheme (`schemes`, `adaptive`) is one sub-step, traced to a graph like any formula. `kernel` repeats it for a
pack of paths at once, each at its own pace and on its own stream of random numbers (`streams`). `ends` finds
where the model stops at given parameters, and prepares the way off an end that reflects.
`simulator` joins these and shares the paths among threads. `bridges` pins both ends.
"""
