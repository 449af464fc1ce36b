"""What crosses a launcher, with scripts on this machine in place of ssh and of the peer."""

import struct
from pathlib import Path

import pytest

from faulty_drivers import configure, configure_faulty
from support import GPUSYNC, gpusync, gpusync_json, program, record, run


@pytest.fixture(scope="module", name="trace")
def image_loop_trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("gl") / "gl"
    return record(program("cases/gl/image_loop"), "fixed", trace=path).trace


@pytest.fixture(name="greeting")
def own_greeting():
    return gpusync("--version").stdout.strip().encode() + b" protocol 1\n"


def sized(*parts):
    return b"".join(struct.pack("<Q", len(part)) + part for part in parts)


def field(number, value):
    """One protobuf field: a number below 128, or fewer than 128 bytes."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    return bytes([number << 3 | 2, len(value)]) + value


def peer_that_replies(reply):
    Path("reply").write_bytes(reply)
    return configure("[far]\ndriver = llvmpipe\nlauncher = sh -c 'cat reply'\n")


DEVICE = field(1, field(3, b"Far GPU"))


@pytest.mark.parametrize(
    "options",
    [["--sync=finish:3-9"], ["--guard"], ["--stop=30", "--capture=1-30"], ["--poison"]],
)
def test_options_have_the_same_effect_as_here(trace, options):
    text = configure_faulty("gl", "lost-update")["GPUSYNC_DRIVERS"].read_text()
    reports = []
    for launcher in ("", f"launcher = env\ngpusync = {GPUSYNC}\n"):
        variables = configure(text + launcher)
        report = gpusync_json("replay", trace, "-d", "faulty", "-o", "out", *options, env=variables)
        reports.append((report, gpusync("dump", "out").stdout))
    assert reports[0] == reports[1]


def test_crash_is_sent_with_the_functions_name(trace):
    text = configure_faulty("gl", "crash")["GPUSYNC_DRIVERS"].read_text()
    launcher = """launcher = sh -c 'printf "motd\\n$ "; "$@" | tee reply' sh\n"""
    variables = configure(f"{text}{launcher}gpusync = {GPUSYNC}\n")
    report = gpusync_json("replay", trace, "-d", "faulty", env=variables, status=3)
    assert report["outcome"] == "crashed"
    assert field(4, report["failure"]["function"].encode()) in Path("reply").read_bytes()


def test_function_that_only_the_peer_knows(trace, greeting):
    overrun = field(2, field(1, 7) + field(2, b"too far") + field(3, b"glNew\x1b"))
    variables = peer_that_replies(greeting + sized(b"", sized(DEVICE, overrun), b""))
    output = gpusync("replay", trace, "-d", "far", env=variables, status=1).stdout
    assert "call 7 glNew\\x1b: too far" in output


def test_peer_with_another_protocol_is_named(trace):
    variables = peer_that_replies(b"gpusync 9.9 protocol 77\n" + sized(b"", sized(DEVICE), b""))
    error = gpusync("replay", trace, "-d", "far", env=variables, status=3).stderr
    assert "reached gpusync 9.9 protocol 77" in error and error.count("\n") == 1


def test_remote_answers_another_protocol_with_its_own(greeting):
    script = f"echo gpusync 9.9 protocol 77 | {GPUSYNC} remote"
    assert run("sh", "-c", script, status=2).stdout.encode() == greeting


@pytest.mark.parametrize(
    "reply",
    [
        b"",
        b"\xff" * 8,
        sized(b"\xff"),
        sized(field(1, 99), sized(DEVICE), b""),
        sized(b"", sized(DEVICE))[:-1],
    ],
)
def test_malformed_reply_is_no_result(trace, greeting, reply):
    variables = peer_that_replies(greeting + reply)
    assert "no answer" in gpusync("replay", trace, "-d", "far", env=variables, status=3).stderr
