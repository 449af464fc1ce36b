"""Selects the drivers of `make newer-drivers`. Each function skips the test without its driver."""

from pathlib import Path
from unittest import SkipTest

from support import NEWER_DRIVERS

# For each: the variable and the file that select it, and what a drivers file needs besides.
NEWER = {
    "mesa26": ("__EGL_VENDOR_LIBRARY_FILENAMES", "mesa26.json", "driver = llvmpipe"),
    "pocl7": ("OCL_ICD_VENDORS", "pocl7.icd", "api = OpenCL"),
    "intel": ("OCL_ICD_VENDORS", "intel.icd", "api = OpenCL"),
}


def selection(name):
    variable, file, _ = NEWER[name]
    if not (NEWER_DRIVERS / file).exists():
        raise SkipTest(f"{name} is not installed; run `make newer-drivers`")
    return variable, NEWER_DRIVERS / file


def newer_variables(name):
    """For a program. Two versions of Mesa that share a shader cache can crash each other."""
    return dict([selection(name)], XDG_CACHE_HOME=Path.cwd())


def newer_section(name, called):
    """For a drivers file."""
    variable, path = selection(name)
    return f"[{called}]\n{NEWER[name][2]}\nenv = {variable}={path}\n"
