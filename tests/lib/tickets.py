"""Writes a ticket, and tries it as its reader would."""

import base64
import json
import re
import shlex
import shutil
import zipfile
import zlib
from pathlib import Path
from unittest import SkipTest

from stock_reader import Trace
from support import PIGLIT, gpusync, run

BUNDLE = Path("bundle")


def report(trace, *options, timeout=220, **settings):
    """Returns the text of report.md, and leaves the bundle's files in BUNDLE."""
    gpusync("report", trace, "-o", "ticket.zip", *options, timeout=timeout, **settings)
    shutil.rmtree(BUNDLE, ignore_errors=True)
    zipfile.ZipFile("ticket.zip").extractall(BUNDLE)
    return (BUNDLE / "report.md").read_text(encoding="utf-8")


def quoted_source(text):
    """The shader or kernel of a ticket of one launch."""
    return re.search(r"^One launch shows it.*?^```\w+\n(.*?)^```$", text, re.M | re.S)[1]


def build_repro(text):
    """With the command that the ticket gives."""
    run(*shlex.split(re.search(r"^(cc .*) && \./repro$", text, re.M)[1]), cwd=BUNDLE)


def repro_status(**settings):
    return run(BUNDLE.absolute() / "repro", cwd=BUNDLE, status=None, **settings).status


def piglit_result(text, **settings):
    """What the ticket's command for piglit ends with, such as "pass" or "fail"."""
    if not (PIGLIT / "bin").exists():
        raise SkipTest("piglit is not installed; run `make setup`")
    runner, *arguments = re.search(r"^bin/.*", text, re.M)[0].split()
    result = run(PIGLIT / runner, *arguments, cwd=BUNDLE, status=None, **settings)
    if result.status < 0:
        return "crash"
    return re.findall(r'^PIGLIT: {"result": "(\w+)"', result.stdout, re.M)[-1]


def texts_of_page(path):
    page = path.read_text(encoding="utf-8")
    blobs = json.loads(re.search(r'"blobs":(\[.*?\])', page)[1])
    return [page] + [zlib.decompress(base64.b64decode(blob)).decode("latin-1") for blob in blobs]


def texts_of_bundle():
    """All that any member holds, compressed or not."""
    texts = [path.read_bytes().decode("latin-1") for path in BUNDLE.iterdir()]
    texts += texts_of_page(BUNDLE / "view.html")
    for path in BUNDLE.glob("*.gpusync"):
        for command in ["info"], ["dump", "-a"], ["dump", "-a", "--json"]:
            texts += [gpusync(*command, path).stdout]
        calls = Trace(path).calls
        texts += [payload.data.decode("latin-1") for call in calls for payload in call.payloads]
    return texts


def found_in(texts, secrets):
    return {secret for secret in secrets for text in texts if secret.lower() in text.lower()}
