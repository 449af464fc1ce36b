"""Drives headless Chromium through its DevTools pipe. Needs only the standard library."""

import base64
import json
import os
import select
import signal
import subprocess
import time
from pathlib import Path

from support import TIME_LIMIT, environment

FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --remote-debugging-pipe""".split()


class Browser:
    """One tab. `problems` collects uncaught exceptions, logged errors and requests elsewhere."""

    def __init__(self, profile):
        flags = [*FLAGS, f"--user-data-dir={profile}"] + ["--no-sandbox"] * (os.geteuid() == 0)
        # Chromium writes to these whatever its profile is.
        own_directories = dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"], profile)
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment(env=own_directories),
            bufsize=0,
            start_new_session=True,
        )
        self.unread = b""
        self.sent = 0
        self.problems = []
        self.session = {}
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in "Runtime", "Log", "Network":
            self.send(f"{domain}.enable")

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def receive(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], TIME_LIMIT)[0], "Chromium hangs"
            chunk = self.process.stdout.read(1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def send(self, method, **params):
        self.sent += 1
        request = {"id": self.sent, "method": method, "params": params} | self.session
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.sent:
            event, details = message.get("method"), message.get("params")
            if event in ("Runtime.exceptionThrown", "Log.entryAdded") or (
                event == "Network.requestWillBeSent" and details["type"] != "Document"
            ):
                self.problems.append(details)
        assert "error" not in message, message
        return message["result"]

    def evaluate(self, script):
        answer = self.send(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait_for(self, script):
        deadline = time.monotonic() + TIME_LIMIT / 3
        while not self.evaluate(f"Boolean({script})"):
            assert time.monotonic() < deadline and not self.problems, (script, self.problems)
            time.sleep(0.01)

    def open(self, path, fragment="", scheme="light", width=1440, height=900):
        """Returns the number of the call that the page has chosen."""
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.send("Emulation.setEmulatedMedia", features=features)
        self.send("Page.navigate", url="about:blank")
        self.send("Page.navigate", url=Path(path).absolute().as_uri() + fragment)
        self.wait_for("document.body?.dataset.call")
        return int(self.evaluate("document.body.dataset.call"))

    def wait_for_call(self, call):
        self.wait_for(f"document.body.dataset.call === '{call}'")

    def texts(self, selector):
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"
        )

    def click(self, selector):
        x, y = self.evaluate(
            f"(r => [r.x + r.width / 2, r.y + r.height / 2])"
            f"(document.querySelector({json.dumps(selector)}).getBoundingClientRect())"
        )
        for kind in "mousePressed", "mouseReleased":
            self.send("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def press(self, *keys):
        for key in keys:
            self.send("Input.dispatchKeyEvent", type="keyDown", key=key, text=key * (len(key) == 1))

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.send("Page.captureScreenshot")["data"]))
