"""Reads a buffer on one queue while a kernel on another writes it."""

import pyopencl

context = pyopencl.create_some_context(interactive=False)
first, second = pyopencl.CommandQueue(context), pyopencl.CommandQueue(context)
fill = pyopencl.Program(context, "kernel void fill(global int *out) { out[0] = 1; }").build().fill
buffer = pyopencl.Buffer(context, pyopencl.mem_flags.READ_WRITE, 4)
for _ in range(20):
    fill(first, (1,), None, buffer)  # the write
    pyopencl.enqueue_copy(second, bytearray(4), buffer)  # the fault
    first.finish()
