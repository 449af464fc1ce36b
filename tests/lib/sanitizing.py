"""Records shaders and kernels, and asks `gpusync sanitize` about them."""

import sys
from pathlib import Path
from unittest import SkipTest

import kernels
from support import gpusync_json, record


def record_kernel(path, edit="none", steps=2, **options):
    """A faulty one may crash its driver, and the trace then ends in the launch."""
    status = 0 if edit == "none" else None
    command = sys.executable, kernels.__file__, path, edit, steps
    return record(*command, **{"status": status} | options).trace


def record_source(text, **options):
    """GLSL or OpenCL C, followed by the `//!` lines of kernels.py."""
    path = Path("shader.comp" if text.lstrip().startswith("#version") else "kernel.cl")
    path.write_text(text.lstrip(), encoding="utf-8")
    return record_kernel(path, **{"steps": 1} | options)


def skip_without_compiler(coverage, settings):
    """Skips the test if this machine cannot compile OpenCL C, unless the test has seen to that."""
    for kernel in coverage["kernels"]:
        is_arranged = {"PATH", "GPUSYNC_CLANG"} & set(settings.get("env") or ())
        if (kernel["gap"] or "").endswith("is not installed") and not is_arranged:
            raise SkipTest(kernel["gap"])


def sanitize(trace, *options, status=(0, 1, 3), **settings):
    """The JSON."""
    report = gpusync_json("sanitize", trace, *options, status=status, **settings)
    skip_without_compiler(report["coverage"], settings)
    return report


def faults(report, severities=("error", "warning")):
    """Each as (rule, line)."""
    found = report["findings"]
    return [(each["rule"], each["shader_line"]) for each in found if each["severity"] in severities]


def without_likely_causes(report):
    """The findings, for code that makes NaNs or shows the size of its subgroups on purpose."""
    meant = "first-nan", "subgroup-size", "contraction", "type-aliasing"
    return [each for each in report["findings"] if each["rule"] not in meant]
