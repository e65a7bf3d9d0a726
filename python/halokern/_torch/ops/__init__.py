"""The kernels with their derivatives, and the functions of halokern.functional on top of them."""
