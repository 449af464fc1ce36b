"""Writes traces that no program would make, by docs/trace-format.md."""

import struct
from collections import defaultdict
from pathlib import Path

import lz4.block

import stock_reader as layout
from stock_reader import BLOCK_SIZE, CHUNK, HEADER_SIZE, LARGEST_INLINE, ROLES, WORD, messages

POINTER = 0x10000  # stands for any address
U64 = 9


def varint(value):
    data = bytearray()
    while value > 127:
        data.append(value & 127 | 128)
        value >>= 7
    return bytes(data + bytes([value]))


def differences(values):
    steps = ((value - before) & WORD for before, value in zip([0, *values], values))
    return b"".join(varint((step << 1 ^ -(step >> 63)) & WORD) for step in steps)


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def chunk(kind, data, size=None):
    """Compressed if that makes it smaller. `size` is what it claims to expand to."""
    packed = lz4.block.compress(data, store_size=False)
    stored = min(data, packed, key=len)
    head = CHUNK.pack(0, len(stored), size or len(data), kind, stored is packed, 0, 0)
    return words(layout.checksum(head, stored)) + head[8:] + stored


class Zeros(int):
    """A payload of this many zero bytes, written as references to a single block."""


class Forge:
    """Gathers calls in one batch. A payload is (role, argument, contents[, origin])."""

    def __init__(self):
        self.chunks = [chunk(layout.BLOCK, bytes(BLOCK_SIZE))]
        self.facts, self.ids, self.numbers = messages()["Facts"](), {}, []
        self.steps, self.payloads, self.data = bytearray([layout.THREAD]), bytearray(), bytearray()
        self.references, self.last_block = bytearray(), 0
        self.columns = defaultdict(lambda: defaultdict(list))

    def refer(self, block, count=1):
        self.steps += bytes([layout.REFERENCE]) * count
        self.references += differences([block - self.last_block]) + bytes(count - 1)
        self.last_block = block

    def payload(self, role, argument, contents, origin=0):
        if hasattr(contents, "SerializeToString"):
            contents = contents.SerializeToString()
        size = contents if isinstance(contents, Zeros) else len(contents)
        if isinstance(contents, Zeros):
            self.refer(1, size // BLOCK_SIZE)
        elif size <= LARGEST_INLINE:
            self.data += contents + bytes(-size % 8)
        else:
            for start in range(0, size, BLOCK_SIZE):
                self.chunks.append(chunk(layout.BLOCK, contents[start : start + BLOCK_SIZE]))
                self.refer(len(self.chunks))
        origin = origin or (self.numbers[-1] if role == "readback" else 0)
        self.steps.append(layout.PAYLOAD)
        self.payloads += b"".join(map(varint, (ROLES.index(role), argument, origin, 0, size)))

    def call(self, name, *arguments, result=0, given=(), got=(), meanwhile=None):
        """Thread 1 makes the calls of `meanwhile` before this one returns."""
        if name not in self.ids:
            self.ids[name] = len(self.ids) + 1
            types = bytes([U64] * (len(arguments) + 1))
            self.facts.functions.add(id=self.ids[name], name=name, types=types)
        self.numbers.append(len(self.numbers) + 1)
        for kind, payloads in (layout.ENTER, given), (layout.RETURN, got):
            for payload in payloads:
                self.payload(*payload)
            self.steps += varint(self.ids[name] << 3 | kind)
            for column, value in enumerate((0, result, 0, *arguments)):
                values = self.columns[self.ids[name]][column]
                if (column in (1, 2)) == (kind == layout.RETURN):
                    values.append(value)
            if meanwhile and kind == layout.ENTER:
                self.steps.append(1 << 3 | layout.THREAD)
                meanwhile()
                self.steps.append(layout.THREAD)
        return result

    def write(self, path="forged", more=b""):
        """`more` is further chunks."""
        batch = messages()["Batch"](
            facts=self.facts.SerializeToString(),
            steps=bytes(self.steps),
            numbers=differences(self.numbers),
            payloads=bytes(self.payloads),
            data=bytes(self.data),
            blocks=bytes(self.references),
            first_call=1,
        )
        for function, columns in self.columns.items():
            packed = map(differences, columns.values())
            batch.tables.add(function=function, calls=len(columns[0]), columns=packed)
        body = b"".join(self.chunks) + chunk(layout.BATCH, batch.SerializeToString()) + more
        head = layout.HEADER.pack(b"\x89GPUSYNC", 1, 0, 1, 0, 1, 0, 0)
        head += layout.CHECKPOINT.pack(HEADER_SIZE + len(body), 0, 0, 0)
        Path(path).write_bytes(head.ljust(HEADER_SIZE, b"\0") + body)
        return path


def gl_forge():
    """With a current context."""
    forge = Forge()
    forge.call("eglBindAPI", 0x30A2, result=1)
    context = forge.call("eglCreateContext", 1, 0, 0, 0, result=0x100)
    forge.call("eglMakeCurrent", 1, 0, 0, context, result=1)
    return forge


CONTEXT, QUEUE, PROGRAM, KERNEL, BUFFER, HEADER = range(0x100, 0x700, 0x100)


def cl_forge(out_of_order=False):
    """With CONTEXT and QUEUE."""
    forge = Forge()
    forge.facts.drivers.add(api="OpenCL", platform="Portable Computing Language")
    forge.call("clCreateContextFromType", 0, 1, 0, 0, 0, result=CONTEXT)
    forge.call("clCreateCommandQueue", CONTEXT, 1, out_of_order, 0, result=QUEUE)
    return forge


def add_source(forge, source, handle=PROGRAM):
    given = [("argument", 2, source)]
    forge.call("clCreateProgramWithSource", CONTEXT, 1, POINTER, 0, 0, result=handle, given=given)


def add_kernel(forge, source, options=b"", includes=None, launches=1, read=bytes(4), grid=(1, 1)):
    """Builds kernel k, runs it on a buffer of zeros, and reads `read` from that.

    `grid` is the global size and the local size.
    """
    add_source(forge, source)
    given = [("argument", 3, options)]
    if includes:
        files = [{"path": path, "contents": text} for path, text in includes.items()]
        given.append(("note", 0, messages()["ClNote"](includes=files, directory="/")))
    forge.call("clBuildProgram", PROGRAM, 0, 0, POINTER, 0, 0, given=given)
    return add_launches(forge, launches, read, grid)


def add_launches(forge, launches=1, read=bytes(4), grid=(1, 1)):
    note = messages()["ClNote"](kernels=[{"name": "k", "argument_count": 1}])
    name = ("argument", 1, b"k")
    forge.call(
        "clCreateKernel", PROGRAM, POINTER, 0, result=KERNEL, given=[name], got=[("note", 0, note)]
    )
    zeros = [("upload", 3, bytes(len(read)))]
    forge.call("clCreateBuffer", CONTEXT, 0x21, len(read), POINTER, 0, result=BUFFER, given=zeros)
    forge.call("clSetKernelArg", KERNEL, 0, 8, POINTER, given=[("argument", 3, words(BUFFER))])
    for _ in range(launches):
        sizes = [("argument", 4, words(grid[0])), ("argument", 5, words(grid[1]))]
        shape = 1, 0, POINTER, POINTER
        forge.call("clEnqueueNDRangeKernel", QUEUE, KERNEL, *shape, 0, 0, 0, given=sizes)
    result = [("readback", 5, read)]
    forge.call("clEnqueueReadBuffer", QUEUE, BUFFER, 1, 0, len(read), POINTER, 0, 0, 0, got=result)
    return forge
