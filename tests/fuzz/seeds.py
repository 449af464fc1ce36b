"""Records the test programs, for the fuzz targets to start from."""

from pathlib import Path

from fuzz.texts import write_texts
from shared_objects import EVENTS, record_sharing
from support import DEFAULT_DRIVER, HEADLESS, ROOT, cases, program, record, run

SEEDED = program("fuzz/seeded")
TARGETS = (
    "reader checker printers exporter rewriters replayer sanitizer interpreter parsers".split()
)
LARGEST = 96 << 10
# Between them they have most kinds of instruction.
SOURCES = sorted(ROOT.glob("tests/fuzz/sources/*"))

# Their faulty forms hang, or write out of bounds.
UNSAFE = ("endless_kernel_loop", "user_event_never_set", "divergent_barrier", "out_of_bounds")
WITH_SCENES = {
    "gl": "arrays errors exported legacy mappings pixels portable threads unwritten".split(),
    "cl": "builds habits images transfers".split(),
}
WITH_FORMS = {
    "gl": "assorted_calls fixed_function layouts".split()
    + [f"hazards_{kind}" for kind in ("buffers", "host", "shaders", "textures")],
    "cl": ["layouts"],
}
SHARING = [
    ("particles", "events", "threaded"),
    ("objects", "textures"),
    ("objects", "renderbuffer"),
]


def all_commands():
    for api in DEFAULT_DRIVER:
        for case in cases(api):
            yield f"cases/{api}/{case['name']}", "fixed" if case["name"].startswith(
                UNSAFE
            ) else "bug"
        for name in WITH_FORMS[api]:
            yield f"programs/{api}/{name}", "bug"
            yield f"programs/{api}/{name}", "fixed"
        for name in WITH_SCENES[api]:
            path = f"programs/{api}/{name}"
            yield from ((path, scene) for scene in run(program(path)).stdout.split())


def record_seeds(directory, commands, sources):
    """Makes the directories that seeds_of() names."""
    names = "traces", "scripts", "texts", "modules"
    traces, scripts, texts, modules = (Path(directory, name) for name in names)
    for made in traces, scripts, texts, modules:
        made.mkdir(parents=True)
    for index, (name, argument) in enumerate(commands):
        api = name.split("/")[1]
        record(
            program(name),
            argument,
            trace=traces / f"{api}-{Path(name).name}-{argument}",
            driver=DEFAULT_DRIVER[api],
            env=HEADLESS | {"GPUSYNC_TIMES": "1" if index % 8 == 0 else None},
            status=None,
            cwd=directory,
        )
    for command in SHARING:
        trace = traces / f"sharing-{command[1]}"
        record_sharing(*command, trace=trace, env=HEADLESS | EVENTS, status=None, cwd=directory)
    run(SEEDED, "scripts", scripts, *traces.iterdir())
    run(SEEDED, "modules", modules, *sources)
    for seed in *traces.iterdir(), *scripts.iterdir():
        if seed.stat().st_size > LARGEST:
            seed.unlink()
    write_texts(texts, traces.iterdir())


def seeds_of(directory, target):
    kinds = {"reader": "traces", "parsers": "texts", "interpreter": "modules"}
    return Path(directory, kinds.get(target, "scripts"))


def kept_inputs(target):
    """Those that once showed a fault."""
    return sorted(ROOT.glob(f"tests/fuzz/kept/{target}/*"))
