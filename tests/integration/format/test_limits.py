"""Small files that promise huge things, under a cap on memory and on processor time."""

import re
from pathlib import Path

import pytest

import forge
from forge import POINTER, Zeros, chunk, cl_forge, gl_forge, varint
from stock_reader import BATCH, BLOCK_SIZE, INDEX, PAYLOAD, THREAD, messages
from support import GPUSYNC, run

pytestmark = pytest.mark.unsanitized("ASan cannot start under a cap on memory")

GIB = 1 << 30
ARRAY_BUFFER, STORAGE_BUFFER, TEXTURE_3D, RGBA32F = 0x8892, 0x90D2, 0x806F, 0x8814
COMMANDS = [
    "info --full",
    "dump --accesses",
    "check",
    "show",
    "view -o page",
    "view --perfetto -o timeline",
    "export -o program.c",
]


def capped(command, status, memory=GIB):
    assert Path("forged").stat().st_size < 2 << 20
    limits = f"--data={memory}", "--cpu=5"
    return run("prlimit", *limits, GPUSYNC, *command.split(), status=status)


def batch(**fields):
    return chunk(BATCH, messages()["Batch"](**fields).SerializeToString())


def bound_buffer():
    trace = gl_forge()
    trace.call("glBindBuffer", ARRAY_BUFFER, 1)
    return trace


def upload(size):
    trace = bound_buffer()
    trace.call(
        "glBufferData", ARRAY_BUFFER, size, POINTER, 0x88E4, given=[("upload", 2, Zeros(size))]
    )
    return trace


def long_source():
    trace = gl_forge()
    trace.call("glShaderSource", 1, 1, POINTER, 0, given=[("argument", 2, Zeros(GIB + BLOCK_SIZE))])
    trace.write()


def many_blocks():
    upload((1 << 40) + BLOCK_SIZE).write()


def many_tables():
    gl_forge().write(more=chunk(BATCH, b"\x22\x00" * (8 << 20)))


def many_facts():
    gl_forge().write(more=batch(facts=b"\x1a\x00" * (8 << 20)))


def long_facts():
    gl_forge().write(more=batch(facts=b"\x7a" + varint(1 << 20) + bytes(1 << 20)) * 257)


@pytest.mark.parametrize(
    "make, words",
    [
        (long_source, "1 GiB of sources"),
        (many_blocks, "1 TiB"),
        (many_tables, "grow by more than 256 MiB"),
        (many_facts, "grow by more than 256 MiB"),
        (long_facts, "256 MiB of facts"),
    ],
)
def test_a_trace_past_a_limit_is_refused(make, words):
    make()
    assert re.fullmatch(f".*past a limit.*{words}.*\n", capped("check forged", 2).stderr)


def test_too_many_payloads_are_refused():
    count = 1 << 18
    empty_uploads = batch(steps=bytes([PAYLOAD]) * count, payloads=b"\3\3\3\3\0" * count)
    gl_forge().write(more=empty_uploads * 64)
    assert "16,777,216 payloads" in capped("check forged", 2, memory=2 * GIB).stderr


@pytest.mark.parametrize(
    "more",
    [
        lambda: chunk(BATCH, bytes(1 << 20), size=(256 << 20) + 1),
        lambda: batch(steps=varint(4096 << 3 | THREAD)),
        lambda: batch(tables=[{"function": 1 << 16}]),
    ],
    ids=["chunk", "thread", "function"],
)
def test_what_no_recorder_writes_is_damage(more):
    gl_forge().write(more=more())
    result = capped("dump forged", 2)
    assert "damaged at byte" in result.stderr and "eglMakeCurrent" in result.stdout


def test_an_index_cannot_repeat_a_batch():
    trace = gl_forge()
    start = 128 + len(trace.chunks[0])
    whole = bytearray(Path(trace.write()).read_bytes())
    index = messages()["Index"](
        facts=trace.facts.SerializeToString(), batch_offsets=[start] * 9, batch_first_calls=[1] * 9
    )
    whole[24:32] = forge.words(len(whole))
    Path("forged").write_bytes(whole + chunk(INDEX, index.SerializeToString()))
    result = capped("dump forged", 2)
    assert result.stdout.count("eglBindAPI") == 1 and "index" in result.stderr


def test_one_block_a_million_times_is_read_only_by_those_who_need_it():
    upload(BLOCK_SIZE << 20).write()
    for command in "info --full", "dump", "check":
        capped(f"{command} forged", 0)
    for command in "view -o page", "export -o program.c", "replay":
        assert "more data than there is memory" in capped(f"{command} forged", 2).stderr


def huge_buffer():
    trace = bound_buffer()
    trace.call("glBufferData", ARRAY_BUFFER, 1 << 62, 0, 0x88E4)
    trace.call("glMapBufferRange", ARRAY_BUFFER, 0, 1 << 62, 3, result=POINTER)
    return trace, "buffer:1"


def huge_texture():
    trace, side = gl_forge(), (1 << 31) - 1
    trace.call("glBindTexture", TEXTURE_3D, 1)
    trace.call("glTexStorage3D", TEXTURE_3D, side, RGBA32F, side, side, side)
    trace.call("glGenerateMipmap", TEXTURE_3D)
    return trace, "texture:1"


def huge_counts():
    (trace, name), count = huge_buffer(), (1 << 31) - 1
    trace.call("glGenBuffers", count, POINTER)
    trace.call("glBindBuffersBase", STORAGE_BUFFER, 0, count, 0)
    trace.call("glBindTextures", 0, count, 0)
    trace.call("glMultiDrawArraysIndirect", 4, 0, count, 0)
    trace.call("glDeleteLists", 1, count)
    return trace, name


@pytest.mark.parametrize("make", [huge_buffer, huge_texture, huge_counts])
def test_a_size_alone_costs_nothing(make):
    trace, name = make()
    trace.write()
    for command in COMMANDS:
        assert "out of memory" not in capped(f"{command} forged", (0, 1, 2), GIB // 8).stderr
    assert "too large" in capped(f"show forged {name}", 2, GIB // 8).stderr


def test_a_type_too_large_to_lay_out_is_shown_as_words():
    member = b"struct { char %s[16000]; } " % (b"m" * 200)
    members = b"".join(member + b"m%d;" % i for i in range(1000))
    source = b"typedef struct { %s } wide; kernel void k(global wide *a) { a->m0 = a->m1; }"
    forge.add_kernel(cl_forge(), source % members).write()
    assert "as uint" in capped("show forged buffer:1", 0).stdout


def test_a_type_nested_too_deep_is_refused():
    forge.add_kernel(cl_forge(), b"").write()
    assert "--as takes a type" in capped(f"show forged buffer:1 --as={'{' * 50000}", 2).stderr


def test_what_a_trace_keeps_alive_ends_at_the_cap_with_one_line():
    trace = cl_forge()
    for handle in range(1, 100):
        forge.add_source(trace, Zeros(16 << 20), handle)
    trace.write()
    assert capped("dump --accesses forged", 2, GIB // 8).stderr == "gpusync: out of memory\n"
