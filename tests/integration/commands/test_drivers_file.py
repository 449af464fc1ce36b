"""The user's file of drivers: other environments, and launchers."""

import getpass
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from faulty_drivers import configure, configure_faulty, faulty
from support import BUILD, GPUSYNC, environment, gpusync, gpusync_json, program, record, run

UNPACKED_SSHD = BUILD / "sshd/usr/sbin/sshd"
SSHD = str(UNPACKED_SSHD if UNPACKED_SSHD.exists() else "/usr/sbin/sshd")


@pytest.fixture(scope="module", name="trace")
def image_loop_trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("gl") / "gl"
    return record(program("cases/gl/image_loop"), "fixed", trace=path).trace


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("waited in vain")


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(name="ssh")
def own_sshd(tmp_path):
    """The command that reaches a new sshd on loopback, which only this test's key opens."""
    for key in ("host", "user"):
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    Path("known").write_text(f"[127.0.0.1]:{port} {Path('host.pub').read_text()}")
    Path("remote").mkdir()
    Path("sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {tmp_path}/host\nPidFile none\nStrictModes no\n"
        f"AuthorizedKeysFile {tmp_path}/user.pub\nAuthenticationMethods publickey\n"
        f"SetEnv TMPDIR={tmp_path}/remote\n"
    )
    variables = {}
    if os.geteuid() == 0:
        # As root it wants the directory and the account that installing it would have made.
        Path("/run/sshd").mkdir(exist_ok=True)
        Path("passwd").write_text(
            f"root:*:0:0::{tmp_path}:/bin/sh\nsshd:*:65534:65534::/:/bin/false\n"
        )
        variables = {
            "LD_PRELOAD": "libnss_wrapper.so",
            "NSS_WRAPPER_PASSWD": tmp_path / "passwd",
            "NSS_WRAPPER_GROUP": "/etc/group",
        }
    command = [SSHD, "-D", "-e", "-f", tmp_path / "sshd_config"]
    # Since OpenSSH 9.8 it starts other programs, which are unpacked with it.
    for part in ("Session", "Auth"):
        if (path := BUILD / f"sshd/usr/lib/openssh/sshd-{part.lower()}").exists():
            command.append(f"-oSshd{part}Path={path}")
    with subprocess.Popen(command, env=environment(env=variables)) as server:
        try:
            wait_until(lambda: is_listening(port))
            yield (
                f"ssh -F none -p {port} -i {tmp_path}/user -o BatchMode=yes -o IdentitiesOnly=yes "
                f"-o IdentityAgent=none -o UserKnownHostsFile={tmp_path}/known "
                f"{getpass.getuser()}@127.0.0.1"
            )
        finally:
            server.terminate()


def test_file_from_another_editor(trace):
    settings = "".join(
        f"\tenv={name}='{value}'  ; why\r\n" for name, value in faulty("gl", "lost-update").items()
    )
    text = f"\ufeff# mine\r\n[mesa-git]\r\n  driver =  llvmpipe \r\n  env = A={'a' * 999}\r\n"
    variables = configure(text + settings)
    report = gpusync_json("replay", trace, "--driver=mesa-git", env=variables, status=1)
    assert report["drivers"][0]["name"] == "mesa-git" and report["differences"][0]["actual"] == 50


@pytest.mark.parametrize(
    "text, hint",
    [
        ("[a]\ndriver llvmpipe\n", "ini:2: write [NAME]"),
        ("driver = pocl\n", "ini:1: a driver starts with"),
        ("[a]\r\rdriver llvmpipe\r", "ini:3: write [NAME]"),
        ("\0".join("[a]\ndriver = pocl\n"), "save the drivers as UTF-8"),
        (f"[{'a' * 60}]\ndriver = pocl\n", "up to 48 letters"),
        (f"[{'a' * 600}]\ndriver = pocl\n", "up to 48 letters"),
        ("[a]\ndriver\ndrivr = pocl\n", "ini:2: write [NAME]"),
        (f"[a]\n#{'a' * 600}\nenv = A={'a' * 600}\n  api\n", "ini:4: write [NAME]"),
        ("[a]\ndriver = # pocl\n", "ini:2: the value is missing"),
        ("[a]\ndrivr = pocl\n", "the keys are"),
        ("[a]\nenv = A = 1\n", "NAME=VALUE"),
        ("[a]\nenv = A=1\n", "[a] needs `driver`"),
        ("[a]\ndriver = voodoo\n", "not installed"),
        ("[pocl]\ndriver = pocl\n", "another driver"),
        ("[a]\ndriver = pocl\nlauncher = ssh $(touch made)\n", "one command"),
    ],
)
def test_wrong_file_gets_one_line(text, hint):
    error = gpusync("drivers", env=configure(text), status=2).stderr
    assert hint in error and error.count("\n") == 1 and not Path("made").exists()


def test_long_value_arrives_whole():
    word = "a#;=" * 300
    launcher = f"  launcher: sh -c 'echo \"$0\" >seen' '{word}' # why\n"
    gpusync("drivers", env=configure(f"[far] ; why\ndriver{' ' * 300}= pocl\n{launcher}"))
    assert Path("seen").read_text() == word + "\n"


def test_file_comes_from_the_users_settings_only(trace):
    for directory in (".", "gpusync", ".config/gpusync"):
        Path(directory).mkdir(parents=True, exist_ok=True)
        Path(directory, "drivers.ini").write_text("[mine]\ndriver = llvmpipe\n")
    relative = {"XDG_CONFIG_HOME": ".", "HOME": "."}
    assert "no driver" in gpusync("replay", trace, "-d", "mine", env=relative, status=2).stderr
    gpusync("replay", trace, "-d", "mine", env={"XDG_CONFIG_HOME": Path.cwd()})
    assert "absent" in gpusync("drivers", env={"GPUSYNC_DRIVERS": "absent"}, status=2).stderr


def test_launcher_that_fails_is_named(trace):
    variables = configure("[far]\ndriver = llvmpipe\nlauncher = false\n")
    error = gpusync("replay", trace, "-d", "far", env=variables, status=3).stderr
    assert "`false` gave status 1" in error and error.count("\n") == 1
    gpusync("replay", trace, env=variables)


@pytest.mark.needs("ssh", SSHD)
def test_driver_behind_ssh(trace, ssh):
    launcher = f"launcher = {ssh}\ngpusync = {GPUSYNC}\n"
    text = configure_faulty("gl", "skipped-launch", start=99)["GPUSYNC_DRIVERS"].read_text()
    variables = configure(text + launcher)
    report = gpusync_json("replay", trace, "-d", "faulty", "-o", "out", env=variables, status=1)
    assert report["differences"][0]["actual"] == 98
    assert gpusync_json("replay", "out", "-d", "llvmpipe")["differences"][0]["expected"] == 98
    counted = record(program("programs/gl/triaged"), "plain", "data[i] += 1u;", 99).trace
    verdict = gpusync_json("triage", counted, "-d", "faulty", "-n2", env=variables, timeout=200)
    assert (verdict["verdict"], verdict["driver"]) == ("driver", "faulty")
    assert not list(Path("remote").iterdir())


def test_interrupted_replay_leaves_no_file(trace):
    variables = environment(env=configure_faulty("gl", "hang"))
    command = [GPUSYNC, "replay", trace, "-d", "faulty", "-o", "out"]
    with subprocess.Popen(command, env=variables) as process:
        try:
            wait_until(lambda: list(Path().glob("out*")))
        finally:
            process.terminate()
    assert process.returncode == -signal.SIGTERM and not list(Path().glob("out*"))


@pytest.mark.parametrize("option", ["--bogus", "-zq", "--driver"])
def test_wrong_option_gets_one_line(option):
    error = gpusync("replay", "trace", option, status=2).stderr
    assert error.startswith(f"gpusync: {option} is no option") and error.count("\n") == 1
