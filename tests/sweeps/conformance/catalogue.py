"""Which of piglit's tests there are, and which of them a run takes."""

import gzip
import itertools
import random
import re
from ast import literal_eval
from collections import defaultdict
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from xml.etree import ElementTree

from support import PIGLIT, program, run

PROFILES = {"gl": ("opengl", "shader"), "cl": ("cl",)}
SAMPLE_SIZES = {"gl": 500, "cl": 200}

WHOLE_GROUPS = """
    arb_compute_shader arb_shader_storage_buffer_object arb_shader_image_load_store
    arb_shader_atomic_counters arb_buffer_storage api custom
""".split()

# OpenGL from 3.0 and OpenGL ES from 3.0, with the extensions that became part of them.
SAMPLED_GROUPS = """
    program !opengl?[34].* !opengl?es?3.* gl-3.* glsl-1.[345]0 glsl-[34].* glsl-es-3.* arb_*
    ext_base_instance ext_color_buffer_float ext_draw_buffers2 ext_draw_instanced
    ext_framebuffer_blit ext_framebuffer_multisample ext_framebuffer_object ext_gpu_shader4
    ext_packed_depth_stencil ext_packed_float ext_polygon_offset_clamp ext_provoking_vertex
    ext_shader_integer_mix ext_texture_array ext_texture_compression_rgtc ext_texture_integer
    ext_texture_shared_exponent ext_texture_snorm ext_texture_swizzle ext_timer_query
    ext_transform_feedback* khr_debug khr_texture_compression_astc nv_conditional_render
    nv_primitive_restart oes_draw_elements_base_vertex oes_geometry_shader
""".split()

# ARB extensions that belong to a version before 3.0, or to none.
OTHER_GROUPS = """
    arb_bindless_texture arb_compute_variable_group_size arb_depth_texture arb_draw_buffers
    arb_fragment_program* arb_fragment_shader_interlock arb_geometry_shader4 arb_gpu_shader_int64
    arb_multisample arb_occlusion_query arb_pixel_buffer_object arb_point_* arb_post_depth_coverage
    arb_sample_locations arb_shader_ballot arb_shader_clock arb_shader_objects
    arb_shading_language_include arb_sparse_buffer arb_texture_compression arb_texture_cube_map
    arb_texture_env_crossbar arb_vertex_buffer_object arb_vertex_program
""".split()

# The C tests that can dispatch. The others of their groups only draw.
DISPATCHING_PROGRAMS = """
    arb_compute_shader-* arb_compute_variable_group_size-* arb_pipeline_statistics_query-comp
    arb_query_buffer_object-coherency arb_shader_image_load_store-* arb_shader_image_size-*
    arb_shader_texture_image_samples-builtin-image clearbuffer-depth-cs-probe
""".split()

# Ours store raw results, where most of piglit's reduce theirs to one green or red pixel.
RAW_PROGRAMS = {"gl": ("raw_shaders", "raw_textures"), "cl": ("raw_kernels",)}

TYPE_NAME = re.compile(
    r"-(([biu]|[iu]64)?vec\d|mat[\dx]+|bool|u?(char|short|int|long|int64_t)|half|float|double)"
    r"\d*(?=[-.]|$)"
)


@dataclass(frozen=True)
class Piglit:
    api: str
    group: str
    name: str
    command: tuple


def matches(text, patterns):
    return any(fnmatchcase(text, pattern) for pattern in patterns)


def command_of(element):
    """As piglit's own runner builds it."""
    options = {
        option.get("name"): literal_eval(option.get("value")) for option in element.iter("option")
    }
    kind = element.get("type")
    if kind == "cl_prog":
        return [PIGLIT / "bin/cl-program-tester", PIGLIT / options["filename"]]
    executable, *arguments = options["command"]
    if kind == "shader":
        arguments[0] = PIGLIT / arguments[0]
    elif kind == "gl_builtin":
        arguments[0] = PIGLIT / "tests" / arguments[0]
    if kind != "cl":
        arguments += ["-auto", "-fbo"] if options["run_concurrent"] else ["-auto"]
    return [PIGLIT / "bin" / executable, *arguments]


def elements_by_group(api):
    groups = defaultdict(list)
    for profile in PROFILES[api]:
        with gzip.open(PIGLIT / f"tests/{profile}.xml.gz") as listing:
            for element in ElementTree.parse(listing).getroot():
                groups[element.get("name").removeprefix("spec@").partition("@")[0]].append(element)
    return groups


def take_in_turns(groups, size, seed):
    """Takes from each group in turn, so that the huge generated ones do not crowd out the rest."""
    lists = []
    for group, elements in sorted(groups.items()):
        elements = sorted(elements, key=lambda element: element.get("name"))
        random.Random(f"{seed} {group}").shuffle(elements)
        lists.append([(group, element) for element in elements])
    random.Random(seed).shuffle(lists)
    turns = itertools.chain.from_iterable(itertools.zip_longest(*lists))
    return list(itertools.islice(filter(None, turns), size))


def choose(api, groups=(), names=(), sample=None, seed=1):
    """By default the whole groups and a sample of the others.

    With `groups` or `names`, which are patterns, all tests that match. With `sample`, only that
    many of either.
    """
    known = elements_by_group(api)
    whole = {}
    if groups or names:
        pool = {
            group: [each for each in elements if matches(each.get("name"), names or "*")]
            for group, elements in known.items()
            if matches(group, groups or "*")
        }
    else:
        whole = {group: known[group] for group in WHOLE_GROUPS if group in known}
        pool = {
            group: elements
            for group, elements in known.items()
            if matches(group, SAMPLED_GROUPS) and not matches(group, OTHER_GROUPS + WHOLE_GROUPS)
        }
        if sample is None:
            sample = SAMPLE_SIZES[api]
        else:
            whole, pool = {}, pool | whole
    tests = [
        Piglit(api, group, element.get("name"), tuple(map(str, command_of(element))))
        for group, element in take_in_turns(whole, None, seed) + take_in_turns(pool, sample, seed)
    ]
    return sorted(tests, key=lambda test: (test.group, test.name))


def launches(api, element):
    executable, *arguments = map(Path, command_of(element))
    if api == "cl":
        return element.get("name").startswith("program@execute@")
    if element.get("type") != "shader":
        return matches(executable.name, DISPATCHING_PROGRAMS)
    if "generated_tests" in arguments[0].parts:
        return arguments[0].name.startswith("cs-")
    return b"\n[compute shader" in arguments[0].read_bytes()


def raw_tests(api):
    tests = []
    for group in RAW_PROGRAMS[api]:
        executable = program(f"programs/{api}/{group}")
        for scene in run(executable).stdout.split():
            tests.append(Piglit(api, group, f"{group}@{scene}", (str(executable), scene)))
    return tests


def choose_launching(api, groups=(), names=(), sample=None, seed=1):
    """The tests that run a compute shader or kernel, and match the patterns.

    With `sample`, only that many of each family: the tests that differ in their types alone.
    """
    families = defaultdict(list)
    for group, elements in elements_by_group(api).items():
        for element in elements if matches(group, groups or "*") else ():
            name = element.get("name")
            if matches(name, names or "*") and launches(api, element):
                command = tuple(map(str, command_of(element)))
                families[TYPE_NAME.sub("", name)].append(Piglit(api, group, name, command))
    chosen = [
        test
        for test in raw_tests(api)
        if matches(test.group, groups or "*") and matches(test.name, names or "*")
    ]
    for family, tests in sorted(families.items()):
        tests.sort(key=lambda test: test.name)
        random.Random(f"{seed} {family}").shuffle(tests)
        chosen += tests[:sample]
    return chosen
