"""A short run of each fuzz target, with the same mutations each time: `make fuzz-short`."""

import pytest

from fuzz.seeds import SEEDED, SOURCES, kept_inputs, record_seeds, seeds_of
from support import ROOT, run

COMMANDS = [
    ("cases/gl/uvec3_stride", "bug"),
    ("cases/gl/image_between_draws", "bug"),
    ("cases/gl/persistent_no_fence", "bug"),
    ("programs/gl/arrays", "many_draws"),
    ("programs/gl/pixels", "pixel_store"),
    ("programs/gl/legacy", "compiled_binding"),
    ("cases/cl/two_queues_no_event", "bug"),
    ("programs/cl/transfers", "rectangles"),
    ("programs/cl/transfers", "coarse_svm"),
    ("programs/cl/images", "plane_in_host_memory"),
    ("programs/cl/builds", "linked"),
]
MUTATIONS = {
    "reader": 1500,
    "checker": 3000,
    "printers": 1000,
    "exporter": 1000,
    "rewriters": 1000,
    "replayer": 600,
    "sanitizer": 600,
    "interpreter": 2000,
    "parsers": 4000,
}


@pytest.fixture(scope="module", name="seeds")
def recorded_seeds(tmp_path_factory):
    directory = tmp_path_factory.mktemp("seeds")
    record_seeds(directory, COMMANDS, SOURCES)
    return directory


@pytest.mark.parametrize("target", MUTATIONS)
def test_seeded_mutations(target, seeds, tmp_path):
    # A recording's bytes differ from run to run, though its calls do not.
    inputs = (
        ROOT.glob("tests/fixtures/*.v*")
        if target == "reader"
        else seeds_of(seeds, target).iterdir()
    )
    arguments = target, MUTATIONS[target], *sorted(inputs), *kept_inputs(target)
    run(SEEDED, "run", *arguments, env={"TMPDIR": tmp_path}, timeout=200)
