"""Selects the drivers of tests/faulty, for a program and for gpusync."""

import json
from pathlib import Path

from support import DEFAULT_DRIVER, gpusync, program

NOTHING_INSTALLED = {
    "__EGL_VENDOR_LIBRARY_FILENAMES": None,
    "__EGL_VENDOR_LIBRARY_DIRS": "none",
    "OCL_ICD_VENDORS": None,
    "OPENCL_VENDOR_PATH": "none",
    "PATH": "none",
}


def faulty(api, fault, start=1, vendor=None, edit=None):
    """The variables that give a program a driver with this fault, from its `start`-th chance on.

    For `miscompile` and `misoptimise`, `edit` is a text of the source and what it is taken for.
    """
    variables = {"FAULT": fault, "FAULT_FROM": start}
    variables |= dict(zip(["FAULT_OLD", "FAULT_NEW"], edit or ()))
    if api == "cl":
        return variables | {"OPENCL_LAYERS": program("faulty/cl.so")}
    description = Path("faulty.json").absolute()
    library = {"library_path": str(program("faulty/gl.so"))}
    description.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": library}))
    variables |= {"FAULTY_VENDOR": vendor} if vendor else {}
    return variables | {"__EGL_VENDOR_LIBRARY_FILENAMES": description}


def configure(text):
    """The variables that give gpusync this file of drivers."""
    path = Path("drivers.ini").absolute()
    path.write_text(text, encoding="utf-8", newline="")
    return {"GPUSYNC_DRIVERS": path}


def faulty_section(api, fault, base=None, **options):
    """The same driver as faulty() for a drivers file, under the name `faulty`."""
    lines = [f"env = {name}={value}\n" for name, value in faulty(api, fault, **options).items()]
    return f"[faulty]\ndriver = {base or DEFAULT_DRIVER[api]}\n{''.join(lines)}"


def configure_faulty(api, fault, **options):
    """The variables that give gpusync a drivers file with only that section."""
    return configure(faulty_section(api, fault, **options))


def worker_variables(section, env=None, name="shown"):
    """The variables of the process that loads a driver with this section of a drivers file."""
    shown = Path(f"{name}.variables").absolute()
    shown.unlink(missing_ok=True)
    settings = f"env = LD_PRELOAD={program('faulty/variables.so')}\nenv = VARIABLES_FILE={shown}\n"
    variables = configure(f"[{name}]\n{section}\n{settings}")
    gpusync("drivers", env=NOTHING_INSTALLED | variables | (env or {}))
    return dict(entry.split("=", 1) for entry in shown.read_text().split("\0") if entry)
