"""Verdicts, tickets and replays on other drivers for programs that share with OpenGL."""

import zipfile

import pytest
from faulty_drivers import configure_faulty, faulty
from shared_objects import EVENTS, record_sharing
from support import assert_replays_equal, gpusync, gpusync_json

PAIR = ("--driver=pocl", "--driver=llvmpipe")


def triage(trace, *options, env=None):
    return gpusync_json("triage", trace, *options, env=env, status=None, timeout=300)


@pytest.mark.parametrize("driver", ["zink", "softpipe", "rusticl"])
def test_other_drivers_give_the_same(driver):
    trace = record_sharing("particles", "events", "threaded", env=EVENTS).trace
    assert_replays_equal(trace, driver)


def test_a_correct_program_is_consistent():
    assert triage(record_sharing("particles", "finish").trace)["verdict"] == "consistent"


@pytest.mark.parametrize("fault", ["no-acquire", "no-release", "no-gl-wait", "no-cl-wait"])
def test_only_the_program_is_blamed(fault):
    report = triage(record_sharing("particles", "finish", fault, status=(0, 1)).trace, *PAIR)
    assert report["verdict"] == "application"
    assert all(fault["blame"] != "driver" for fault in report["faults"])


def test_a_wrong_kernel_is_not_blamed_on_opengl_and_its_ticket_needs_none():
    edit = ("+= 1000", "+= 1001")
    variables = faulty("cl", "miscompile", edit=edit)
    trace = record_sharing("objects", "immutable", env=variables, status=1).trace
    variables = configure_faulty("cl", "miscompile", edit=edit)
    faults = triage(trace, "--driver=faulty", "--driver=llvmpipe", env=variables)["faults"]
    assert [(fault["blame"], fault["driver"]) for fault in faults] == [("driver", "faulty")]
    gpusync("report", trace, "-o", "ticket.zip", env=variables, timeout=300)
    with zipfile.ZipFile("ticket.zip") as ticket:
        name = next(name for name in ticket.namelist() if name.endswith("repro.c"))
        assert b"epoxy" not in ticket.read(name)


def test_a_fault_in_the_sharing_itself_convicts_neither_driver():
    trace = record_sharing("objects", "immutable", env={"SHARING_FAULT": 1}, status=1).trace
    assert triage(trace, *PAIR)["verdict"] == "inconclusive"
