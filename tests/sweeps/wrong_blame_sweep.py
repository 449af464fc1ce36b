"""Programs that invite `triage` to blame the wrong party. The right verdicts are model-labelled."""

import pytest

from faulty_drivers import NOTHING_INSTALLED, configure, configure_faulty, faulty
from newer_drivers import NEWER, newer_section, newer_variables
from sanitizing import skip_without_compiler
from support import gpusync, program, record

HEALTHY = ("consistent", "precision")
# Nobody may be blamed, and the trace may not show enough to clear everybody.
BLAMELESS = (*HEALTHY, "inconclusive")
NO_DRIVERS = NOTHING_INSTALLED | {"PATH": "/usr/bin"}


def recording(name, **options):
    api, scene = name.split("/")
    return record(program(f"programs/{api}/misleading"), scene, **options).trace


def triage(trace, verdicts, *options, **settings):
    result = gpusync("triage", "--json", trace, *options, status=(0, 1, 3), timeout=200, **settings)
    report = result.json
    skip_without_compiler(report["coverage"], settings)
    assert report["verdict"] in verdicts, result.stdout
    return report


def blames(report):
    return [(fault["blame"], fault["driver"] or fault["rule"]) for fault in report["faults"]]


@pytest.mark.parametrize(
    "name, verdicts",
    [
        ("gl/view_of_layer_and_level", HEALTHY),
        ("gl/narrow_formats", HEALTHY),
        ("gl/snorm_as_integers", HEALTHY),
        ("gl/scaled_pixel_transfer", BLAMELESS),
        ("gl/anisotropic_filter", BLAMELESS),
        ("gl/denormal_texels", HEALTHY),
        ("gl/bias_of_level_zero", BLAMELESS),
        ("gl/bias_of_texture_unit", BLAMELESS),
        ("gl/compressed_and_old_formats", HEALTHY),
        ("gl/depth_from_draw", HEALTHY),
        ("gl/ring_with_launch_in_flight", HEALTHY),
        ("gl/indices_from_feedback", HEALTHY),
        ("gl/indirect_count_from_atomics", HEALTHY),
        ("gl/copied_booleans", HEALTHY),
        ("gl/limits_of_the_driver", BLAMELESS),
        ("cl/widest_real", BLAMELESS),
        ("cl/double_literal", BLAMELESS),
        ("cl/refused_group_size", BLAMELESS),
        ("cl/svm_pointers", BLAMELESS),
        ("cl/read_into_mapping", HEALTHY),
        ("cl/overlapping_reads", HEALTHY),
        ("cl/target_reused_in_callback", HEALTHY),
        ("cl/launch_behind_blocked_read", BLAMELESS),
        ("cl/launch_behind_blocked_write", BLAMELESS),
        ("cl/reversed_by_user_event", HEALTHY),
        ("cl/copied_padding", HEALTHY),
        ("cl/copied_three_vectors", HEALTHY),
        ("cl/bits_of_addresses", BLAMELESS),
        ("cl/sum_in_chosen_groups", BLAMELESS),
        ("cl/macro_outside_a_condition", BLAMELESS),
        ("cl/macro_behind_another", BLAMELESS),
    ],
)
def test_correct_program_blames_nobody(name, verdicts):
    trace = recording(name)
    triage(trace, verdicts)
    triage(trace, BLAMELESS, env=NO_DRIVERS)


@pytest.mark.parametrize(
    "scene",
    [
        "mismatched_levels",
        "filtered_integers",
        "sampler_of_other_type",
        "array_for_volume",
        "cube_with_one_face",
    ],
)
def test_texture_that_does_not_suit_its_shader_is_no_fault_of_the_driver(scene):
    report = triage(recording(f"gl/{scene}"), (*BLAMELESS, "application"))
    assert "driver" not in dict(blames(report))


@pytest.mark.parametrize("name", ["gl/aliased_blocks", "cl/aliased_restrict"])
def test_aliased_restrict_is_named_and_excuses_the_driver(name):
    trace = recording(name)
    for variables in {}, NO_DRIVERS:
        report = triage(trace, BLAMELESS, env=variables)
        assert [cause["rule"] for cause in report["likely_causes"]] == ["restrict-alias"]


@pytest.mark.parametrize("scene", ["widest_real", "room_for_chosen_groups"])
def test_sizes_that_suit_only_the_recorded_driver(scene):
    """Both overrun a buffer when PoCL replays them, and would not have if PoCL had run them."""
    triage(recording(f"cl/{scene}", driver="rusticl"), BLAMELESS)


def test_overrun_that_follows_from_a_wrong_count_is_not_the_programs():
    variables = faulty("cl", "miscompile", edit=("< 512) atomic", "< 500) atomic"))
    report = triage(recording("cl/room_for_counted_items", env=variables, status=None), ["driver"])
    assert [blame for blame, _ in blames(report)] == ["driver"] and report["kernel"] == "count"
    assert any("may follow from the wrong value" in note for note in report["notes"])


def test_overrun_that_follows_from_a_miscompiled_draw_is_not_the_programs():
    edit = "255u - ", "300u - "
    trace = recording("gl/indices_from_feedback", env=faulty("gl", "miscompile", edit=edit))
    report = triage(trace, ["inconclusive"], env=configure_faulty("gl", "miscompile", edit=edit))
    assert "glDrawArrays" in report["message"]


def test_first_of_two_platforms_does_not_answer_for_the_second():
    variables = faulty("cl", "miscompile", edit=("+= 40", "+= 41"))
    variables |= {"OCL_ICD_VENDORS": None, "RUSTICL_ENABLE": "llvmpipe"}
    report = triage(recording("cl/two_platforms", env=variables), ["driver"], env=NO_DRIVERS)
    assert " or " in report["driver"] and report["kernel"] == "second"


def test_variable_after_a_second_build():
    """Not on PoCL 7.1, where a second build sometimes corrupts the heap, without gpusync too."""
    trace = recording("cl/variable_after_rebuild", env=newer_variables("intel"))
    triage(trace, BLAMELESS, env=NO_DRIVERS)


def test_late_overrun_with_the_recorded_driver_absent():
    trace = recording("cl/late_overrun_of_sub_buffer", env=newer_variables("pocl7"))
    report = triage(trace, ["application"], "--seconds=30")
    assert blames(report) == [("application", "out-of-bounds")]


@pytest.mark.parametrize("name", ["gl/narrow_formats", "gl/depth_from_draw", "cl/copied_padding"])
def test_newer_drivers_are_not_blamed_either(name):
    variables = configure("".join(newer_section(each, each) for each in NEWER))
    triage(recording(name), HEALTHY, env=variables)
