"""Source lines of calls, for programs built in the ways that people build them."""

import json
import os
import socket
from pathlib import Path

import pytest

from support import gpusync, record, run


def inlined(name, lines=1):
    head = f"static inline __attribute__((always_inline)) void {name}(cl_uint *count) {{"
    return head + "\n" * lines + "clGetPlatformIDs(0, NULL, count); }\n"


SOURCE = f"""\
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include "boost/wrapper.h"
#include "mine.h"
{inlined("beside")}
int main(void)
{{
    cl_uint count;
    clGetPlatformIDs(0, NULL, &count);
    beside(&count);
    wrapper(&count);
    brief(&count);
    lengthy(&count);
    return count == 0;
}}
"""
LINES = ["src/app.c:11", "src/app.c:6", "src/app.c:13", "src/app.c:14", "src/mine.h:33"]


def build(*options, compiler="cc", source=SOURCE):
    os.makedirs("src/boost", exist_ok=True)
    Path("src/app.c").write_text(source)
    Path("src/boost/wrapper.h").write_text(inlined("wrapper", 30))
    Path("src/mine.h").write_text(inlined("brief") + inlined("lengthy", 30))
    run(compiler, *options, "src/app.c", "-o", "app", "-lOpenCL")


def locations(trace, **options):
    lines = gpusync("dump", "--json", trace, **options).stdout.splitlines()
    return [json.loads(line)["location"] for line in lines]


def has_only_addresses(trace, **options):
    found = locations(trace, **options)
    return len(set(found)) == len(LINES) and all(name.startswith("app+0x") for name in found)


@pytest.mark.parametrize(
    "compiler, options",
    [
        ("cc", "-g -O0 -no-pie"),
        ("cc", "-gdwarf-4 -O2"),
        ("cc", "-g -O2 -flto -gz"),
        pytest.param("clang", "-g -O2", marks=pytest.mark.needs("clang")),
    ],
)
def test_lines_pass_over_inlined_helpers(compiler, options):
    build(*options.split(), compiler=compiler)
    assert locations(record("./app").trace) == LINES


def test_a_separate_debug_file_is_found():
    build("-g")
    run("objcopy", "--only-keep-debug", "app", "app.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
    assert locations(record("./app").trace) == LINES


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_rebuilt_program_gives_no_wrong_line(build_id):
    build("-g", f"-Wl,--build-id={build_id}")
    trace = record("./app").trace
    assert locations(trace) == LINES
    build("-g", f"-Wl,--build-id={build_id}", source="\n" + SOURCE)
    later = os.stat("app").st_mtime + 2
    os.utime("app", (later, later))
    assert has_only_addresses(trace)


@pytest.mark.unsanitized("a sanitized shim must come after its runtime")
def test_run_stores_lines_in_the_trace():
    build("-g")
    gpusync("run", "-o", "app.gpusync", "--", "./app")
    os.remove("app")
    assert locations("app.gpusync") == LINES


def test_a_pipe_in_the_module_s_place_is_not_opened():
    build("-g")
    trace = record("./app").trace
    os.remove("app")
    os.mkfifo("app")
    assert has_only_addresses(trace, timeout=10)


def test_no_debuginfod_server_is_asked():
    build("-s")
    trace = record("./app").trace
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}"
        assert has_only_addresses(trace, env={"DEBUGINFOD_URLS": url}, timeout=10)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
