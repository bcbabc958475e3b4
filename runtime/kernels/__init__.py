"""From a traced graph to machine code: derivatives, vector instructions, loops and the compiler."""
