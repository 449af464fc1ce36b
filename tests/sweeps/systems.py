"""Minimal Debian systems in chroots. Needs root, and Debian's mirror.

As a program, takes a release's number and make's arguments, and runs make on a copy of the working
tree in a system that is kept, with its packages and its build, for the next run.
"""

import filecmp
import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from support import BUILD, ROOT, run

SUITES = {"12": "bookworm", "13": "trixie"}
SYSTEMS = Path(os.environ.get("SYSTEMS") or BUILD / "systems").absolute()
MIRROR = os.environ.get("DEBIAN_MIRROR", "http://deb.debian.org/debian")
HOUR = 3600

# The mounts belong to the command's own namespace, so removing a system never reaches the host.
# The system is moved to /, since a process in a plain chroot cannot make a user namespace.
ENTER = """
    root=$1 archives=$2 user=$3 && shift 3 && mount --bind "$root" "$root" &&
    mount -t proc proc "$root/proc" && mount --rbind /dev "$root/dev" &&
    mount --rbind /sys "$root/sys" && mount --bind "$archives" "$root/var/cache/apt/archives" &&
    cd "$root" && mount --move . / &&
    exec chroot --userspec="$user" . env -i -C /home/user HOME=/home/user LC_ALL=C.UTF-8 \
        PATH=/usr/local/bin:/usr/bin:/usr/sbin DEBIAN_FRONTEND=noninteractive "$@"
"""


class System:
    def __init__(self, release, name):
        self.release = release
        self.root = SYSTEMS / f"debian{release}" / name
        self.archives = self.root.with_name("archives")
        self.home = self.root / "home/user"

    def command(self, *words, user="0:0"):
        enter = ["unshare", "--mount", "sh", "-c", ENTER, "sh"]
        return [*enter, self.root, self.archives, user, *words]

    def shell(self, script, user="0:0", **options):
        return run(*self.command("sh", "-ec", script, user=user), timeout=HOUR, **options)

    def as_user(self, script, **options):
        return self.shell(script, user="1000:1000", **options)

    def gpusync_json(self, arguments, status=0):
        return self.as_user(f"gpusync {arguments} --json", status=status).json

    def install(self, packages):
        self.shell(f"apt-get -qy install --no-install-recommends {packages}")

    def has(self, package):
        query = f"dpkg-query --show --showformat '${{db:Status-Status}}' {package}"
        return self.shell(query, status=None).stdout == "installed"

    def give(self, *paths):
        for path in paths:
            os.chown(shutil.copy(path, self.home), 1000, 1000)

    def megabytes(self):
        return int(run("du", "-sm", self.root, timeout=HOUR).stdout.split()[0])


def bootstrap(release):
    base = System(release, "base")
    base.archives.mkdir(parents=True, exist_ok=True)
    if not base.home.exists():
        shutil.rmtree(base.root, ignore_errors=True)
        run("debootstrap", "--variant=minbase", SUITES[release], base.root, MIRROR, timeout=HOUR)
        (base.root / "etc/dpkg/dpkg.cfg.d/quick").write_text("force-unsafe-io\n")
        run("install", "-d", "-o", 1000, "-g", 1000, base.home)
    base.shell("apt-get -q update")
    return base


def new_system(release, name):
    system = System(release, name)
    shutil.rmtree(system.root, ignore_errors=True)
    run("cp", "-a", bootstrap(release).root, system.root, timeout=HOUR)
    return system


@contextmanager
def bare_system(release, name):
    system = new_system(release, name)
    try:
        yield system
    finally:
        shutil.rmtree(system.root)


def copy_working_tree(destination):
    """Leaves unchanged files alone, so that make rebuilds only what changed."""
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    names = {Path(name) for name in listed.stdout.split("\0") if (ROOT / name).is_file()}
    for path in list(destination.rglob("*")):
        name = path.relative_to(destination)
        if path.is_file() and name not in names and not name.parts[0].startswith("build"):
            path.unlink()
    for name in names:
        copy = destination / name
        if not copy.exists() or not filecmp.cmp(ROOT / name, copy, shallow=False):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy)


def main(release, *arguments):
    system = System(release, "kept")
    if not (system.root / "src").exists():
        new_system(release, "kept").install("make")
    copy_working_tree(system.root / "src")
    return subprocess.call(system.command("env", "-C", "/src", "make", *arguments))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
