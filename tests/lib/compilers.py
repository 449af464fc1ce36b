"""Finds the programs that turn OpenCL C into SPIR-V."""

import functools
import shutil


@functools.cache
def opencl_compilers():
    """The names of a clang and its llvm-spirv, or None."""
    endings = [f"-{version}" for version in range(40, 13, -1)] + [""]
    pairs = ((f"clang{ending}", f"llvm-spirv{ending}") for ending in endings)
    return next((pair for pair in pairs if all(map(shutil.which, pair))), None)
