"""What the benchmarks share: the workloads, interleaved runs, and tables in Markdown."""

from support import DEFAULT_DRIVER, environment, program

SCALES = {
    "calls": 500000,
    "dispatch": 200000,
    "upload": 128,
    "upload-random": 128,
    "reupload": 128,
    "map": 16,
    "persistent": 200,
    "readback": 128,
    "readback-fresh": 32,
    "upload-halves": 32,
    "upload-doubles": 32,
    "upload-image": 32,
    "upload-tiny": 500000,
    "buffers": 50000,
    "threads": 125000,
}


def workload(api, name, scale=None):
    return [program(f"workloads/{api}_workloads"), name, scale or SCALES[name]]


def under_apitrace(trace):
    """What goes before a command."""
    return ["apitrace", "trace", "--api", "egl", "-o", trace]


def quiet_environment(api, variables=None):
    """Selects the API's usual driver, or with no API the machine's own."""
    # llvmpipe's own threads would drown what is measured in noise.
    return environment(DEFAULT_DRIVER.get(api), (variables or {}) | {"LP_NUM_THREADS": 0})


def interleave(ways, runs):
    """Calls each function of `ways` in turn, `runs` times over. Gives each name's results."""
    rounds = [{name: way() for name, way in ways.items()} for _ in range(runs)]
    return {name: [results[name] for results in rounds] for name in ways}


def figure(value):
    """To three significant digits, without an exponent."""
    return f"{float(f'{value:.3g}'):.12g}"


def print_row(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(*cells):
    print_row(*cells)
    print("|---" * len(cells) + "|")
