"""The committed traces of each version, the format's documentation, and damage."""

import hashlib
import json
import struct
from pathlib import Path

import pytest
import xxhash

import stock_reader
from stock_reader import BATCH, BLOCK, ENTER, INSERTED, ROLES, WORD, Trace
from support import ROOT, assert_replays_equal, gpusync, gpusync_json, program, record, run

FIXTURES = ROOT / "tests/fixtures"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
ENTERS, RETURNS = 1, 2


def by_entry(steps):
    """Of each call the last step, in order of entry. A step is (enters, thread, anything)."""
    calls, latest = [], {}
    for enters, thread, step in steps:
        if enters:
            latest[thread] = len(calls)
            calls.append(step)
        calls[latest[thread]] = step
    return calls


def listed(path):
    """Every word and payload, as our reader gives them."""
    lines = map(json.loads, run(program("programs/listing"), path).stdout.splitlines())
    steps = ((line[0] & ENTERS, line[1], [line[0] & RETURNS > 0, *line[1:]]) for line in lines)
    return by_entry(steps)


def listed_by_stock_tools(call):
    payloads = [
        [ROLES.index(each.role), each.argument, each.origin, each.offset, len(each.data)]
        + [xxhash.xxh3_128_intdigest(each.data) & WORD]
        for each in call.payloads
    ]
    entry = call.thread, call.number, call.function.name, call.kind == INSERTED, call.site
    return [
        call.result is not None,
        *entry,
        call.arguments,
        call.result or 0,
        call.error or 0,
        payloads,
    ]


def summary(path):
    info, found = gpusync_json("info", path), gpusync_json("check", path)["findings"]
    return {key: info[key] for key in ("calls", "ending")} | {
        "findings": [[each[key] for key in ("rule", "call", "location")] for each in found],
        "sha256": hashlib.sha256(json.dumps(listed(path)).encode()).hexdigest(),
    }


@pytest.mark.parametrize("name", EXPECTED)
def test_a_fixture_is_read_whole(name):
    assert summary(FIXTURES / name) == EXPECTED[name]


def test_the_fixtures_use_all_of_the_format():
    assert sorted(EXPECTED) == sorted(path.name for path in FIXTURES.glob("*.v*"))
    traces = [Trace(FIXTURES / name) for name in EXPECTED]
    chunks = [chunk for trace in traces for chunk in trace.chunks]
    calls = [call for trace in traces for call in trace.calls]
    assert {chunk.planes for chunk in chunks} >= {1, 2, 4, 8}
    assert any(chunk.base for chunk in chunks) and any(chunk.drops_runs for chunk in chunks)
    assert {call.kind for call in calls} == {0, 1, 2} and any(call.thread for call in calls)
    assert any(call.result is None for call in calls) and not all(trace.index for trace in traces)
    assert any(payload.role == "capture" for call in calls for payload in call.payloads)


@pytest.mark.parametrize(
    "name", ["cl.v1", "blocks.v1", *(name for name in EXPECTED if name.endswith(".v2"))]
)
def test_a_fixture_replays(name):
    assert_replays_equal(FIXTURES / name)


def test_only_a_function_that_the_first_release_lacks_needs_version_2():
    for name, scene, version in ("pixels", "pixel_store", 1), ("direct_state", "textures", 2):
        trace = record(program(f"programs/gl/{name}"), scene).trace
        gpusync("replay", trace, "-o", "replayed")
        for path in trace, Path("replayed"):
            assert struct.unpack_from("<I", path.read_bytes(), 8) == (version,)


def test_a_newer_version_is_refused_by_name():
    newer = bytearray((FIXTURES / "cl.v1").read_bytes())
    struct.pack_into("<I", newer, 8, 3)
    Path("newer").write_bytes(newer)
    for command in "info", "dump", "check", "replay", "view", "triage":
        message = gpusync(command, "newer", status=2).stderr
        assert "format version 3 and this gpusync reads up to version 2; use a newer" in message


def as_word(value, kind):
    """A number or address of `dump --json` as its word; None for a name, text or an array."""
    if isinstance(value, str) and value.startswith("0x") and " " not in value:
        return int(value, 16)
    if value is None or isinstance(value, int) and kind not in (10, 11):
        return (value or 0) & WORD
    return None


def assert_dump_agrees(path, trace):
    lines = map(json.loads, gpusync("dump", "--json", path).stdout.splitlines())
    dumped = by_entry((line["phase"] != "return", line["thread"], line) for line in lines)
    assert len(dumped) == len(trace.calls)
    for ours, call in zip(dumped, trace.calls):
        assert ours["call"] == (call.number if call.kind == ENTER else None)
        assert (ours["function"], ours["thread"]) == (call.function.name, call.thread)
        values = *ours["arguments"].values(), ours["result"]
        words = *call.arguments, call.result or 0
        for value, word, kind in zip(values, words, call.function.types, strict=True):
            assert as_word(value, kind) in (word, None)
        contents = [each for each in call.payloads if each.role not in ("argument", "note")]
        assert [(each["role"], each["size"]) for each in ours["payloads"]] == [
            (each.role, len(each.data)) for each in contents
        ]


@pytest.mark.parametrize("name", [*EXPECTED, "a new recording"])
def test_the_documentation_is_enough_to_decode_a_trace(name):
    path = (
        FIXTURES / name
        if name in EXPECTED
        else record(program("cases/gl/map_readback"), "fixed").trace
    )
    trace = Trace(path)
    assert list(map(listed_by_stock_tools, trace.calls)) == listed(path)
    assert_dump_agrees(path, trace)
    assert trace.complete == gpusync_json("info", path)["complete"]
    if trace.index:
        for kind, offsets in (BATCH, trace.index.batch_offsets), (BLOCK, trace.index.block_offsets):
            assert list(offsets) == [chunk.offset for chunk in trace.chunks if chunk.type == kind]
        assert stock_reader.messages()["Facts"].FromString(trace.index.facts) == trace.facts


@pytest.mark.parametrize("name", ["gl.v1", "killed.v1"])
def test_each_damaged_chunk_loses_only_the_calls_from_there_on(name):
    whole, trace = (FIXTURES / name).read_bytes(), Trace(FIXTURES / name)
    lines = gpusync("dump", "--json", FIXTURES / name).stdout.splitlines()
    for before, chunk in zip(trace.chunks, trace.chunks[1:]):
        start, rest = whole[: chunk.end - 1], whole[chunk.end :]
        changed = start + bytes([whole[len(start)] ^ 1]) + rest
        for data, words in (start, f"truncated at byte {len(start)}"), (
            changed,
            f"damaged at byte {chunk.offset}",
        ):
            Path("trace").write_bytes(data)
            result = gpusync("dump", "--json", "trace", status=2)
            assert result.stdout.splitlines() == lines[: trace.calls_by_chunk[before.offset]]
            assert words in result.stderr and "lost" in result.stderr


@pytest.mark.parametrize("command", ["replay", "triage", "reduce -o small", "report -o ticket.zip"])
def test_commands_that_replay_say_what_was_lost(command):
    whole = (FIXTURES / "blocks.v1").read_bytes()
    Path("cut").write_bytes(whole[: Trace(FIXTURES / "blocks.v1").chunks[-1].offset + 9])
    assert (
        "truncated at byte"
        in gpusync(*command.split(), "cut", "-d", "llvmpipe", status=(1, 2)).stderr
    )


@pytest.mark.parametrize("name, stride", [("cl.v1", 1), ("blocks.v1", 53), ("killed.v1", 211)])
def test_a_cut_or_a_changed_byte_leaves_a_true_prefix(name, stride):
    run(program("fuzz/seeded"), "damage", FIXTURES / name, stride)
