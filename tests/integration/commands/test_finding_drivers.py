"""Which library a driver's name stands for, and which driver a replay chooses."""

import json
import shutil
from pathlib import Path

import pytest

from faulty_drivers import NOTHING_INSTALLED, configure, faulty, worker_variables
from support import GPUSYNC, gpusync, gpusync_json, program, record


def vendors(directory, **libraries):
    Path(directory).mkdir()
    for name, library in libraries.items():
        Path(directory, f"{name}.icd").write_text(f"{library}\n")


def names(**variables):
    return gpusync("drivers", "--names", env=NOTHING_INSTALLED | variables).stdout.split()


def test_variables_of_both_loaders_are_obeyed():
    vendors("a[:]", first="libfirst.so", second="libsecond.so")
    vendors("b", third="libthird.so")
    assert names(OPENCL_VENDOR_PATH="a[:]") == ["first", "second"]
    assert names(OPENCL_VENDOR_PATH="a[:]", OCL_ICD_VENDORS="b") == ["third"]
    assert names(OPENCL_VENDOR_PATH="a[:]", OCL_ICD_VENDORS="second.icd") == ["second", "first"]
    assert names(OCL_ICD_VENDORS="b", OCL_ICD_FILENAMES="x.so:y.so") == ["x", "y", "third"]


def test_each_library_is_one_driver():
    for library in "old/libpocl.so.2", "new/libpocl.so.2":
        Path(library).parent.mkdir()
        Path(library).touch()
    Path("libpocl.so").symlink_to("old/libpocl.so.2")
    vendors("intel", a="libintelocl_emu.so", b="libintelocl.so")
    vendors("pocl", a="old/libpocl.so.2", b="new/libpocl.so.2", c="./libpocl.so", d="libpocl.so.2")
    assert names(OCL_ICD_VENDORS="intel") == ["intel-cpu", "intel-fpga-emu"]
    assert names(OCL_ICD_VENDORS="pocl", LD_LIBRARY_PATH="new") == ["pocl", "pocl@2"]


def test_egl_library_is_relative_to_its_file():
    Path("egl/lib").mkdir(parents=True)
    Path("egl/lib/libacme.so").touch()
    for name, library in ("acme", "lib/libacme.so"), ("same", Path.cwd() / "egl/lib/libacme.so"):
        Path(f"egl/{name}.json").write_text(json.dumps({"ICD": {"library_path": str(library)}}))
    assert names(__EGL_VENDOR_LIBRARY_DIRS="egl") == ["acme"]


@pytest.mark.parametrize("launcher", ["", f"launcher = /usr/bin/env\ngpusync = {GPUSYNC}\n"])
@pytest.mark.parametrize(
    "setting",
    [
        "OCL_ICD_VENDORS=own/acme.icd",
        "OCL_ICD_VENDORS=own",
        "OCL_ICD_FILENAMES=libacme.so",
        "OPENCL_VENDOR_PATH=own",
    ],
)
def test_configured_library_replaces_the_base_under_each_loader(setting, launcher):
    vendors("base", base="libbase.so")
    vendors("own", acme="libacme.so")
    section = f"driver = base\napi = OpenCL\nenv = {setting}\n{launcher}"
    seen = worker_variables(section, {"OCL_ICD_VENDORS": "base"})
    choice = seen["OCL_ICD_VENDORS"], seen.get("OCL_ICD_FILENAMES")
    assert choice in (("own", None), ("libacme.so", "libacme.so"))


def test_configured_egl_directory_replaces_the_base():
    Path("own").mkdir()
    shutil.move(faulty("gl", "none")["__EGL_VENDOR_LIBRARY_FILENAMES"], "own")
    trace = record(program("cases/gl/image_loop"), "fixed").trace
    variables = configure("[mine]\ndriver = llvmpipe\nenv = __EGL_VENDOR_LIBRARY_DIRS=own\n")
    report = gpusync_json("replay", trace, "-d", "mine", env=variables)
    assert report["drivers"][0]["device"].startswith("Faulty")


def test_driver_that_does_not_start_is_listed_with_the_reason():
    Path("empty.icd").touch()
    vendors("none")
    reasons = {
        "absent.icd": "absent.icd: No such file",
        "empty.icd": "names no library",
        "libabsent.so": "libabsent.so: cannot open",
        "libm.so.6": "is not an OpenCL driver",
        "none": "lists no driver",
    }
    text = "".join(f"[{name}]\napi = OpenCL\nenv = OCL_ICD_VENDORS={name}\n" for name in reasons)
    text += f"[far]\napi = OpenCL\ndriver = pocl\nlauncher = /usr/bin/env\ngpusync = {GPUSYNC}\n"
    reasons["far"] = "no such driver"
    variables = NOTHING_INSTALLED | configure(text)
    lines = gpusync("drivers", env=variables).stdout.splitlines()
    failed = gpusync_json("drivers", env=variables)["failed"]
    assert len(lines) == len(failed) == len(reasons)
    for line, entry, (name, reason) in zip(lines, failed, reasons.items()):
        assert line.startswith(name) and reason in line
        assert entry["name"] == name and reason in entry["reason"]


def test_replay_takes_the_recorded_version_or_says_that_it_did_not():
    def offer(*versions):
        layer = f"driver = pocl\nenv = OPENCL_LAYERS={program('faulty/cl.so')}\n"
        return configure("".join(f"[v{n}]\n{layer}env = FAULTY_VERSION={n}\n" for n in versions))

    def choice(variables):
        driver = gpusync_json("replay", trace, "--stop=1", env=variables)["drivers"][0]
        return driver["name"], driver["match"]

    second = faulty("cl", "none") | {"FAULTY_VERSION": 2}
    trace = record(program("cases/cl/two_queues_no_event"), "fixed", env=second).trace
    assert choice(offer(1, 2)) == ("v2", "recorded")
    assert "recorded on" not in gpusync("replay", trace, "--stop=1", env=offer(2)).stdout
    assert choice(offer(1)) == ("v1", "other-version")
    lines = gpusync("replay", trace, "--stop=1", env=offer(1)).stdout.splitlines()
    assert lines[0].endswith("driver 1")
    assert lines[1].startswith("recorded on another version") and lines[1].endswith("driver 2")
    assert choice({}) == ("pocl", "other-device")
