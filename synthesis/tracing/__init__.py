"""Ray-traced training pictures. The kernels are Warp's, and compile for a CPU or a GPU.

Warp's language is a subset of Python. A number that changes in a loop is declared with
`wp.float32` or `wp.int32`, and a random state is passed by reference so that each draw advances it.
"""

import warp as wp

wp.config.log_level = wp.LOG_ERROR
wp.config.enable_backward = False
# Unrolled loops of ray queries take minutes to compile, and run no faster.
wp.config.max_unroll = 4
