"""Calls OpenCL from each kind of Python frame, and prints the line of each call."""

import asyncio
import ctypes
import sys
import threading

opencl = ctypes.CDLL("libOpenCL.so.1")
arguments = 0, None, ctypes.byref(ctypes.c_uint())


def here():
    frame = sys._getframe(1)
    print(f"{frame.f_code.co_filename.rpartition('/')[2]}:{frame.f_lineno}")
    return arguments


def generator():
    yield opencl.clGetPlatformIDs(*here())


async def coroutine():
    opencl.clGetPlatformIDs(*here())


class Resource:
    def __init__(self):
        opencl.clGetPlatformIDs(*here())

    def __del__(self):
        opencl.clGetPlatformIDs(*here())


opencl.clGetPlatformIDs(*here())
list(generator())
asyncio.run(coroutine())
for _ in range(30):
    Resource()
thread = threading.Thread(target=lambda: opencl.clGetPlatformIDs(*here()))
thread.start()
thread.join()
# Each of these gets the memory of the one before.
for number, name in enumerate(["a.py", "b.py", "b.py", "é.py", "код.py", "🙂.py"]):
    exec(compile("\n" * number + "opencl.clGetPlatformIDs(*here())", name, "exec"))
