"""Records the programs of tests/programs/sharing on a layer that shares by copying."""

from support import DRIVERS, preload, program, record

EVENTS = {"SHARING_EVENTS": 1}


def record_sharing(name, *arguments, env=None, status=0, **options):
    layers = f"{preload()['LD_PRELOAD']} {program('layers/gl_sharing.so')}"
    variables = DRIVERS["pocl"] | {"LD_PRELOAD": layers} | (env or {})
    command = program(f"programs/sharing/{name}")
    return record(command, *arguments, driver="llvmpipe", env=variables, status=status, **options)
