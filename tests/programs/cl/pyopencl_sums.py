"""Sums squares with pyopencl's arrays, whose kernels it generates and caches."""

import numpy
import pyopencl
import pyopencl.array

queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
values = pyopencl.array.to_device(queue, numpy.arange(1000, dtype=numpy.int32))
print((values * values).get().sum())
