"""Decodes a trace by docs/trace-format.md alone, with protoc and stock modules."""

import functools
import struct
import subprocess
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import lz4.block
import xxhash
from google.protobuf import descriptor_pb2, message_factory

HEADER = struct.Struct("<8sIIQQQQQ8x")
CHECKPOINT = struct.Struct("<QQQQ")
CHUNK = struct.Struct("<QIIBBBxI")
RECORD = struct.Struct("<IHH")
HEADER_SIZE, LARGEST_INLINE, BLOCK_SIZE = 128, 8 << 10, 256 << 10
BATCH, BLOCK, INDEX = 1, 2, 3
ENTER, INSERTED, OBSERVED, RETURN, THREAD, REFERENCE, PAYLOAD, USUAL = range(8)
FACTS, PLAIN_BLOCK, PACKED_BLOCK, BARE_PAYLOAD = 8, 9, 10, 11
ROLES = "argument note log upload host_write ambiguous_write readback capture".split()
WORD = (1 << 64) - 1


@functools.cache
def messages():
    """The classes of the messages that a trace holds, by name."""
    schemas = Path(__file__).resolve().parents[2] / "proto/schema"
    with tempfile.NamedTemporaryFile() as output:
        names = "trace.proto", "gl.proto", "cl.proto"
        subprocess.run(["protoc", f"-I{schemas}", f"-o{output.name}", *names], check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(output.read()).file
    return {name[len("pb.") :]: kind for name, kind in message_factory.GetMessages(files).items()}


def checksum(head, stored):
    seed, mask = struct.unpack_from("<QQ", head, 8)
    return xxhash.xxh3_128_intdigest(stored, seed) & WORD ^ mask


def restore_runs(data, size):
    kept = iter(data[(size + 7) // 8 :])
    result = bytearray()
    for i in range(size):
        result.append(next(kept) if data[i // 8] >> i % 8 & 1 else result[-1])
    return bytes(result)


def join_planes(data, planes):
    count = len(data) // planes
    result = bytearray(data)
    for plane in range(planes):
        result[plane : count * planes : planes] = data[plane * count : (plane + 1) * count]
    return bytes(result)


@dataclass
class Chunk:
    offset: int
    end: int
    type: int
    planes: int
    drops_runs: int
    base: int
    data: bytes


def read_chunk(file, offset):
    given, stored_size, size, kind, planes, drops_runs, base = CHUNK.unpack_from(file, offset)
    end = offset + CHUNK.size + stored_size
    data = file[offset + CHUNK.size : end]
    assert checksum(file[offset : offset + CHUNK.size], data) == given
    if planes:
        data = lz4.block.decompress(data, size + (size + 7) // 8)
        data = join_planes(restore_runs(data, size) if drops_runs else data, planes)
    assert len(data) == size
    return Chunk(offset, end, kind, planes, drops_runs, base, data)


def varints(data):
    value = shift = 0
    for byte in data:
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield value
            value = shift = 0


class Differences:
    def __init__(self, data):
        self.zigzags, self.value = varints(data), 0

    def take(self):
        zigzag = next(self.zigzags)
        self.value = self.value + (zigzag >> 1 ^ -(zigzag & 1)) & WORD
        return self.value


@dataclass
class Payload:
    role: str
    argument: int
    origin: int
    offset: int
    data: bytes


@dataclass
class Call:
    function: object  # a Function message
    kind: int  # ENTER, INSERTED or OBSERVED
    thread: int
    number: int
    site: int
    arguments: list
    payloads: list = field(default_factory=list)
    result: int = None  # if it never returned
    error: int = None


class Trace:
    """Its `calls` are in order of entry."""

    def __init__(self, path):
        file = Path(path).read_bytes()
        magic, version, stopped, self.run, index, ended, head, current = HEADER.unpack_from(file)
        assert magic == b"\x89GPUSYNC" and version in (1, 2)
        self.complete = not stopped and ended == head + 1
        self.facts, self.calls, self.chunks, self.blocks = messages()["Facts"](), [], [], []
        self.open_calls, self.references, self.payloads = {}, defaultdict(list), defaultdict(list)
        self.calls_by_chunk = {}  # how many had returned by the end of each
        chunks_end, *ring = CHECKPOINT.unpack_from(file, 64 + 32 * current)
        offset = HEADER_SIZE
        while offset < chunks_end:
            chunk = read_chunk(file, offset)
            self.chunks.append(chunk)
            if chunk.type == BLOCK:
                self.add_block(chunk.data, chunk.base)
            else:
                self.read_batch(messages()["Batch"].FromString(chunk.data))
            self.calls_by_chunk[offset] = len(self.calls) - len(self.open_calls)
            offset = chunk.end
        self.index = messages()["Index"].FromString(read_chunk(file, index).data) if index else None
        if not index:
            self.read_ring(file, head, *ring)
        late_sites = {late.call: late.site for late in self.facts.late_sites}
        for call in self.calls:
            call.site = late_sites.get(call.number, call.site) if call.kind == ENTER else call.site

    def add_block(self, data, base):
        if base:
            mask = int.from_bytes(self.blocks[-base], "little")
            data = (int.from_bytes(data, "little") ^ mask).to_bytes(len(data), "little")
        self.blocks.append(data)

    def function(self, number):
        return next(function for function in self.facts.functions if function.id == number)

    def enter(self, thread, kind, function, number, site, arguments):
        call = Call(function, kind, thread, number, site, arguments, self.payloads.pop(thread, []))
        self.calls.append(call)
        self.open_calls[thread] = call

    def leave(self, thread, result, error):
        call = self.open_calls.pop(thread)
        call.payloads += self.payloads.pop(thread, [])
        call.result, call.error = result, (error + (1 << 31)) % (1 << 32) - (1 << 31)

    def add_payload(self, thread, role, argument, origin, offset, size, inline):
        blocks = (self.blocks[number - 1] for number in self.references.pop(thread, []))
        data = inline[:size] if size <= LARGEST_INLINE else b"".join(blocks)
        assert len(data) == size
        self.payloads[thread].append(Payload(ROLES[role], argument, origin, offset, data))

    def read_batch(self, batch):
        self.facts.MergeFromString(batch.facts)
        tables = {table.function: list(map(Differences, table.columns)) for table in batch.tables}
        numbers, blocks = Differences(batch.numbers), Differences(batch.blocks)
        fields, used, thread = varints(batch.payloads), 0, None
        for step in varints(batch.steps):
            kind, operand = step & 7, step >> 3
            if kind == THREAD:
                thread = operand
            elif kind == REFERENCE:
                self.references[thread].append(blocks.take())
            elif kind == PAYLOAD:
                *description, size = (next(fields) for _ in range(5))
                self.add_payload(thread, *description, size, batch.data[used : used + size])
                used += (size + 7) // 8 * 8 if size <= LARGEST_INLINE else 0
            elif kind == RETURN:
                self.leave(thread, tables[operand][1].take(), tables[operand][2].take())
            else:
                function, (site, _, _, *columns) = self.function(operand), tables[operand]
                numbers.value = numbers.value + 1 if kind == USUAL else numbers.take()
                words = [column.take() for column in columns]
                entry = ENTER if kind == USUAL else kind
                self.enter(thread, entry, function, numbers.value, site.take(), words)
                if kind == USUAL:
                    self.leave(thread, 0, 0)

    def read_ring(self, file, head, ring_offset, ring_size, tail):
        ring = file[ring_offset : ring_offset + ring_size].ljust(ring_size, b"\0") * 2
        while tail < head:
            start = tail % ring_size
            size, subject, tag = RECORD.unpack_from(ring, start)
            body = ring[start + RECORD.size : start + RECORD.size + size]
            self.read_record(tag >> 4, tag & 15, subject, body)
            tail += RECORD.size + (size + 7) // 8 * 8

    def read_record(self, thread, kind, subject, body):
        words = list(struct.unpack_from(f"<{len(body) // 8}Q", body))
        if kind == FACTS:
            self.facts.MergeFromString(body)
        elif kind == PLAIN_BLOCK:
            self.add_block(body, subject)
        elif kind == PACKED_BLOCK:
            chunk = read_chunk(body, 0)
            self.add_block(chunk.data, chunk.base)
        elif kind == REFERENCE:
            self.references[thread].append(words[0])
        elif kind == PAYLOAD:
            self.add_payload(thread, subject >> 8, subject & 255, *words[:3], body[24:])
        elif kind == BARE_PAYLOAD:
            self.add_payload(thread, subject >> 8, subject & 255, 0, 0, len(body), body)
        elif kind == RETURN:
            self.leave(thread, *(words or (0, 0)))
        else:
            number, site = divmod(words[0], 1 << 24)
            self.enter(thread, kind, self.function(subject), number, site, words[1:])
