"""Installs gpusync on a minimal Debian 12 and uses it there. Needs root, and Debian's mirror.

It takes the last commit, not the working tree. The system and its downloads are kept in the build
folder for the next run.
"""

import json
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import BUILD, ROOT, program, record, run

KEPT = BUILD / "debian12"
MIRROR = os.environ.get("DEBIAN_MIRROR", "http://deb.debian.org/debian")
HOUR = 3600
MAINTAINER = "DEBFULLNAME='Test Run' DEBEMAIL=test@example.org"

CASES = {"gl": "image_loop", "cl": "async_copy_no_barrier"}
DRIVER_PACKAGES = {"gl": "libegl1 libgl1-mesa-dri", "cl": "ocl-icd-libopencl1 pocl-opencl-icd"}
API_NAMES = {"gl": "OpenGL", "cl": "OpenCL"}

# The mounts belong to the command's own namespace, so removing a system never reaches the host.
ENTER = """
    mount -t proc proc "$1/proc" && mount --rbind /dev "$1/dev" && mount --rbind /sys "$1/sys" &&
    mount --bind "$2" "$1/var/cache/apt/archives" &&
    exec chroot --userspec="$3" "$1" env -i -C /home/user HOME=/home/user LC_ALL=C.UTF-8 \
        PATH=/usr/local/bin:/usr/bin:/usr/sbin DEBIAN_FRONTEND=noninteractive sh -ec "$4"
"""

pytestmark = [
    pytest.mark.needs("debootstrap", "git"),
    pytest.mark.skipif(os.geteuid() != 0, reason="debootstrap and chroot need root"),
    pytest.mark.time_limit(HOUR),
]


class System:
    def __init__(self, root):
        self.root = root
        self.home = root / "home/user"

    def shell(self, script, user="0:0", **options):
        enter = ["unshare", "--mount", "sh", "-c", ENTER, "sh", self.root, KEPT / "archives"]
        return run(*enter, user, script, timeout=HOUR, **options)

    def as_user(self, script, **options):
        return self.shell(script, user="1000:1000", **options)

    def gpusync_json(self, arguments, status=0):
        return json.loads(self.as_user(f"gpusync {arguments} --json", status=status).stdout)

    def install(self, packages):
        self.shell(f"apt-get -qy install --no-install-recommends {packages}")

    def give(self, *paths):
        for path in paths:
            os.chown(shutil.copy(path, self.home), 1000, 1000)

    def megabytes(self):
        return int(run("du", "-sm", self.root).stdout.split()[0])


def bootstrap():
    (KEPT / "archives").mkdir(parents=True, exist_ok=True)
    if not (KEPT / "base/home/user").exists():
        shutil.rmtree(KEPT / "base", ignore_errors=True)
        run("debootstrap", "--variant=minbase", "bookworm", KEPT / "base", MIRROR, timeout=HOUR)
        Path(KEPT, "base/etc/dpkg/dpkg.cfg.d/quick").write_text("force-unsafe-io\n")
        run("install", "-d", "-o", 1000, "-g", 1000, KEPT / "base/home/user")
    System(KEPT / "base").shell("apt-get -q update")


@contextmanager
def bare_system(name):
    root = KEPT / name
    shutil.rmtree(root, ignore_errors=True)
    run("cp", "-a", KEPT / "base", root, timeout=HOUR)
    try:
        yield System(root)
    finally:
        shutil.rmtree(root)


@pytest.fixture(scope="module", name="builder")
def system_with_a_clone():
    bootstrap()
    with bare_system("builder") as system:
        system.install("git make ca-certificates")
        run("git", "clone", "-q", "--bare", "--no-local", ROOT, system.root / "origin.git")
        system.shell("git clone -q file:///origin.git /src")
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
    assert "-fstack-protector-strong" in log.stdout and ": warning: " not in log.stderr, log
    (package,) = builder.root.glob("src/build/deb/gpusync_*.deb")
    builder.shell(
        "cp /src/build/deb/gpusync*deb /src/build/deb/*.changes /src/build/deb/*.buildinfo ."
    )
    return builder.home / package.name


def record_outside(system, api):
    """A trace from another machine, made by the version that the system has."""
    shim = {"LD_PRELOAD": next(system.root.glob("usr/**/gpusync/libgpusync.so"))}
    return record(program(f"cases/{api}/{CASES[api]}"), "fixed", trace="other", env=shim).trace


def assert_does_its_job(system, api):
    name = CASES[api]
    system.give(program(f"cases/{api}/{name}"))
    system.give(record_outside(system, api))
    assert system.gpusync_json("replay other")["compared"] > 0
    if api == "gl":
        system.install("libepoxy0 libgl1")  # for the program
    bare = system.as_user(f"LD_PRELOAD=libgpusync.so ./{name} fixed && mv {name}.*.gpusync good")
    assert "gpusync" not in bare.stderr
    assert system.gpusync_json("check good")["findings"] == []
    replayed = system.gpusync_json("replay good")
    assert replayed["compared"] > 0 and replayed["differences"] == []
    assert system.gpusync_json("triage good")["verdict"] == "consistent"
    if api == "gl":
        live = system.as_user(f"gpusync run -o bad -- ./{name} bug", status=1).stderr
        assert "image_loop.c:34: error: glDispatchCompute reads and writes" in live
        assert system.gpusync_json("triage bad", status=1)["verdict"] == "application"


def assert_manages_without(system, api):
    system.give(record_outside(system, api))
    for command in ("info", "dump", "check", "show", "view -o page.html", "export -o other.c"):
        system.as_user(f"gpusync {command} other")
    assert system.gpusync_json("diff other other")["compared"] > 0
    assert API_NAMES[api] not in system.as_user("gpusync drivers").stdout
    advice = f"{API_NAMES[api]} driver works here.*" + " and ".join(DRIVER_PACKAGES[api].split())
    for command in ("replay", "triage"):
        result = system.as_user(f"gpusync {command} other", status=3)
        assert re.search(advice, result.stdout + result.stderr, re.S), result
    assert "driver works here" in system.as_user("gpusync report other -o ticket.zip").stdout


def test_lintian_finds_nothing(builder, package):
    builder.install("lintian")
    command = "lintian --display-info --fail-on error,warning *.changes"
    print(builder.as_user(f"dpkg-deb --info {package.name}; {command}").stdout)


@pytest.mark.parametrize("apis", [[], ["gl"], ["cl"]], ids=["neither", "gl", "cl"])
def test_package_alone(package, apis):
    with bare_system("user") as system:
        system.give(package)
        system.install(" ".join([f"./{package.name}", *map(DRIVER_PACKAGES.get, apis)]))
        for api in CASES:
            (assert_does_its_job if api in apis else assert_manages_without)(system, api)
        system.shell("dpkg --purge gpusync")
        assert system.shell("find /usr /etc -name '*gpusync*'").stdout == ""


def test_package_with_what_it_recommends(package):
    with bare_system("user") as system:
        system.give(package)
        system.shell(f"apt-get -qy install ./{package.name}")
        names = {driver["name"] for driver in system.gpusync_json("drivers")["drivers"]}
        assert names >= {"llvmpipe", "softpipe", "zink", "pocl", "oclgrind"}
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


@pytest.mark.needs("clang")
def test_clang_builds_it_without_warnings(tmp_path):
    settings = [f"BUILD={tmp_path}", "CC=clang", "CPPFLAGS=-Werror"]
    run("make", "-C", ROOT, *settings, env={"MAKEFLAGS": None}, timeout=HOUR)
    for api, name in CASES.items():
        run(tmp_path / "gpusync", "run", "-o", api, program(f"cases/{api}/{name}"), "fixed")
        run(tmp_path / "gpusync", "replay", api)
