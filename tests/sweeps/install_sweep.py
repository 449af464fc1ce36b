"""Installs gpusync on minimal Debian systems and uses it there, and builds it with other compilers.

The Debian systems take the last commit, not the working tree.
"""

import os
import re
import shutil
from pathlib import Path

import pytest

from support import ROOT, program, record, run
from systems import HOUR, SUITES, SYSTEMS, bare_system

MAINTAINER = "DEBFULLNAME='Test Run' DEBEMAIL=test@example.org"

CASES = {"gl": "image_loop", "cl": "async_copy_no_barrier"}
DRIVER_PACKAGES = {"gl": "libegl1 libgl1-mesa-dri", "cl": "ocl-icd-libopencl1 pocl-opencl-icd"}
API_NAMES = {"gl": "OpenGL", "cl": "OpenCL"}

# Debian 13's libc diverts the loader's file, so any package that links to the loader gets this.
LOADER_DIVERTED = "dpkg-shlibdeps: warning: diversions involved - output may be incorrect"

CONDA_PACKAGES = """c-compiler cxx-compiler pkg-config glslang spirv-tools spirv-headers protobuf-c
    lz4-c xxhash jansson elfutils epoxy libdeflate minizip libpng zlib opencl-headers libgl-devel
    libegl-devel xorg-xorgproto""".split()

pytestmark = pytest.mark.time_limit(HOUR)


@pytest.fixture(scope="module", name="release", params=SUITES, ids="debian{}".format)
def each_release(request):
    if os.geteuid() != 0 or not shutil.which("debootstrap"):
        pytest.skip("needs root and debootstrap")
    return request.param


def clone_into(system):
    system.install("git make ca-certificates")
    run("git", "clone", "-q", "--bare", "--no-local", ROOT, system.root / "origin.git")
    system.shell("git clone -q file:///origin.git /src")


@pytest.fixture(scope="module", name="builder")
def system_with_a_clone(release):
    with bare_system(release, "builder") as system:
        clone_into(system)
        before = system.megabytes()
        system.shell("make -C /src setup-build")
        print(f"make setup-build installed {system.megabytes() - before} MB")
        system.shell("make -C /src install CPPFLAGS=-Werror")
        yield system


@pytest.fixture(scope="module", name="package")
def built_package(builder):
    refusal = builder.shell("make -C /src setup-deb deb", status=2).stderr
    assert "needs a maintainer; set DEBFULLNAME and DEBEMAIL" in refusal
    log = builder.shell(f"{MAINTAINER} make -C /src deb")
    assert "-fstack-protector-strong" in log.stdout, log
    assert set(re.findall(r".*: warning: .*", log.stderr)) <= {LOADER_DIVERTED}
    (package,) = builder.root.glob("src/build/deb/gpusync_*.deb")
    builder.shell(
        "cp /src/build/deb/gpusync*deb /src/build/deb/*.changes /src/build/deb/*.buildinfo ."
    )
    return builder.home / package.name


def record_outside(api):
    """A trace from another machine: this one, whose libc may be too old for the system's shim."""
    return record(program(f"cases/{api}/{CASES[api]}"), "fixed", trace="other").trace


def assert_does_its_job(system, api):
    name = CASES[api]
    system.give(program(f"cases/{api}/{name}"))
    system.give(record_outside(api))
    assert system.gpusync_json("replay other")["compared"] > 0
    if api == "gl":
        system.install("libepoxy0 libgl1")  # for the program
    bare = system.as_user(f"LD_PRELOAD=libgpusync.so ./{name} fixed && mv {name}.*.gpusync good")
    assert "gpusync" not in bare.stderr
    assert system.gpusync_json("check good")["findings"] == []
    replayed = system.gpusync_json("replay good")
    assert replayed["compared"] > 0 and replayed["differences"] == []
    if api == "gl" or system.shell("ls /usr/bin/llvm-spirv*", status=None).status == 0:
        assert system.gpusync_json("triage good")["verdict"] == "consistent"
    else:
        assert "is not installed" in system.gpusync_json("triage good", status=1)["message"]
    if api == "gl":
        live = system.as_user(f"gpusync run -o bad -- ./{name} bug", status=1).stderr
        assert "image_loop.c:34: error: glDispatchCompute reads and writes" in live
        assert system.gpusync_json("triage bad", status=1)["verdict"] == "application"


def assert_manages_without(system, api):
    system.give(record_outside(api))
    for command in ("info", "dump", "check", "show", "view -o page.html", "export -o other.c"):
        system.as_user(f"gpusync {command} other")
    assert system.gpusync_json("diff other other")["compared"] > 0
    assert API_NAMES[api] not in system.as_user("gpusync drivers").stdout
    advice = f"{API_NAMES[api]} driver works here.*" + " and ".join(DRIVER_PACKAGES[api].split())
    # The interpreter needs no driver, but it does need a compiler for OpenCL C.
    for command in ("replay",) if api == "gl" else ("replay", "triage"):
        result = system.as_user(f"gpusync {command} other", status=3)
        assert re.search(advice, result.stdout + result.stderr, re.S), result
    ticket = system.as_user("gpusync report other -o ticket.zip").stdout
    assert ("verdict: consistent" if api == "gl" else "driver works here") in ticket


def test_setup_demo(release):
    with bare_system(release, "demo") as system:
        clone_into(system)
        before = system.megabytes()
        shown = system.shell("make -C /src setup demo").stdout
        print(f"make setup demo took {system.megabytes() - before} MB")
        assert "[gl-missing-barrier]" in shown and "Now try your own program" in shown
        assert not any(map(system.has, ["clang", "pocl-opencl-icd", "python3-pytest"]))


def test_lintian_finds_nothing(builder, package):
    builder.install("lintian")
    command = "lintian --display-info --fail-on error,warning *.changes"
    print(builder.as_user(f"dpkg-deb --info {package.name}; {command}").stdout)


@pytest.mark.parametrize("apis", [[], ["gl"], ["cl"]], ids=["neither", "gl", "cl"])
def test_package_alone(release, package, apis):
    with bare_system(release, "user") as system:
        system.give(package)
        system.install(" ".join([f"./{package.name}", *map(DRIVER_PACKAGES.get, apis)]))
        for api in CASES:
            (assert_does_its_job if api in apis else assert_manages_without)(system, api)
        system.shell("dpkg --purge gpusync")
        assert system.shell("find /usr /etc -name '*gpusync*'").stdout == ""


def test_package_with_what_it_recommends(release, package):
    with bare_system(release, "user") as system:
        system.give(package)
        system.shell(f"apt-get -qy install ./{package.name}")
        names = {driver["name"] for driver in system.gpusync_json("drivers")["drivers"]}
        assert names >= {"llvmpipe", "softpipe", "zink", "pocl"}
        for api in CASES:
            assert_does_its_job(system, api)
        system.as_user(f"gpusync run -o race -- ./{CASES['cl']} bug", status=(0, 1))
        assert system.gpusync_json("triage race", status=1)["verdict"] == "application"


def test_installed_from_a_clone_that_is_gone(builder):
    builder.shell("rm -rf /src")
    builder.install(" ".join(DRIVER_PACKAGES.values()))
    for api in CASES:
        assert_does_its_job(builder, api)
    builder.shell("git clone -q file:///origin.git /src && make -C /src uninstall")
    assert (
        builder.shell("find /usr -name '*gpusync*'; ldconfig -p | grep gpusync || :").stdout == ""
    )


def assert_records_and_replays(build):
    for api, name in CASES.items():
        run(build / "gpusync", "run", "-o", api, program(f"cases/{api}/{name}"), "fixed")
        run(build / "gpusync", "replay", api)


@pytest.mark.needs("clang")
def test_clang_builds_it_without_warnings(tmp_path):
    settings = [f"BUILD={tmp_path}", "CC=clang", "CPPFLAGS=-Werror"]
    run("make", "-C", ROOT, *settings, env={"MAKEFLAGS": None}, timeout=HOUR)
    assert_records_and_replays(tmp_path)


@pytest.mark.needs("micromamba")
def test_conda_forge_builds_it_without_warnings(tmp_path):
    prefix = SYSTEMS / "conda"
    verb = "update" if (prefix / "conda-meta").exists() else "create"
    channel = ["--override-channels", "-c", "conda-forge"]
    run("micromamba", verb, "-qy", "-p", prefix, *channel, *CONDA_PACKAGES, timeout=HOUR)
    print(*sorted(path.stem for path in prefix.glob("conda-meta/g[cl][cs]*-[0-9]*.json")))

    # conda-forge has no inih, so the system's is all that comes from outside, with gl.xml.
    inih = Path("inih").absolute()
    inih.mkdir()
    shutil.copy("/usr/include/ini.h", inih)
    shutil.copy(run("cc", "-print-file-name=libinih.so").stdout.strip(), inih)
    (inih / "inih.pc").write_text(
        f"Name: inih\nDescription:\nVersion:\nCflags: -I{inih}\nLibs: -L{inih} -linih\n"
    )

    build = tmp_path / "build"
    settings = [f"BUILD={build}", f"KHRONOS_INCLUDE={prefix}/include", "CPPFLAGS=-Werror"]
    variables = {"MAKEFLAGS": None, "PKG_CONFIG_PATH": inih}
    make = ["micromamba", "run", "-p", prefix, "make", "-C", ROOT, *settings]
    run(*make, env=variables, timeout=HOUR)
    assert f"{prefix}/lib/libglslang" in run("ldd", build / "gpusync-analyse").stdout
    assert_records_and_replays(build)
    found = run(build / "gpusync", "run", program("cases/gl/image_loop"), "bug", status=1)
    assert "[gl-missing-barrier]" in found.stderr
