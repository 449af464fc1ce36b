"""Drives headless Chromium and Firefox, with scroll bars drawn, by the standard library alone."""

import base64
import json
import os
import select
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path

from support import TIME_LIMIT, environment


class Browser:
    """One tab. `problems` collects uncaught exceptions, logged errors and requests elsewhere."""

    def __init__(self, profile, command, **pipes):
        # Browsers write to these whatever their profile is.
        own_directories = dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"], profile)
        self.process = subprocess.Popen(
            command, env=environment(env=own_directories), start_new_session=True, **pipes
        )
        self.sent = 0
        self.problems = []
        self.session = {}
        try:
            self.attach(profile)
        except BaseException:
            Browser.close(self)
            raise

    def close(self):
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def send(self, method, **params):
        self.sent += 1
        request = {"id": self.sent, "method": method, "params": params} | self.session
        self.write(json.dumps(request).encode())
        while (message := json.loads(self.read())).get("id") != self.sent:
            if self.is_problem(message.get("method"), message.get("params")):
                self.problems.append(message["params"])
        assert "error" not in message, message
        return message["result"]

    def wait_for(self, script):
        deadline = time.monotonic() + TIME_LIMIT / 3
        while not self.evaluate(f"Boolean({script})"):
            assert time.monotonic() < deadline and not self.problems, (script, self.problems)
            time.sleep(0.01)

    def load(self, path, fragment="", scheme="light", width=1440, height=900):
        self.evaluate("location.protocol === 'file:' && localStorage.clear()")
        self.set_screen(width, height, scheme)
        self.navigate("about:blank")
        self.navigate(Path(path).absolute().as_uri() + fragment)

    def open(self, *arguments, **options):
        """As load(). Returns the number of the call that the page has chosen."""
        self.load(*arguments, **options)
        self.wait_for("document.body?.dataset.call")
        return self.call

    @property
    def call(self):
        return int(self.evaluate("document.body.dataset.call"))

    def wait_for_call(self, call):
        self.wait_for(f"document.body?.dataset.call === '{call}'")

    def settle(self):
        """Lets the page lay itself out, scroll and draw."""
        for _ in range(4):
            self.evaluate("new Promise(requestAnimationFrame)")

    def ask(self, selector, expression):
        """The value of an expression about `e`, the first element that matches."""
        found = f"document.querySelector({json.dumps(selector)})"
        self.wait_for(found)
        return self.evaluate(f"(e => {expression})({found})")

    def texts(self, selector):
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"
        )

    def box(self, selector):
        return self.ask(selector, "e.getBoundingClientRect().toJSON()")

    def point(self, selector, at=None):
        """Brings an element into sight. `at` counts from its corner, or is its middle."""
        self.ask(selector, "e.scrollIntoView({block: 'nearest'})")
        box = self.box(selector)
        x, y = at or (box["width"] / 2, box["height"] / 2)
        return {"x": round(box["x"] + x), "y": round(box["y"] + y)}

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.capture()["data"]))


class Chromium(Browser):
    """Through its DevTools pipe."""

    PROGRAM = "chromium"
    FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-sync
        --disable-background-networking --disable-component-update --remote-debugging-pipe"""

    def __init__(self, profile):
        flags = [*self.FLAGS.split(), f"--user-data-dir={profile}"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", *flags]
        super().__init__(profile, command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)

    def attach(self, _):
        self.unread = b""
        target = self.send("Target.createTarget", url="about:blank")
        self.session = self.send("Target.attachToTarget", flatten=True, **target)
        for domain in "Runtime", "Log", "Network":
            self.send(f"{domain}.enable")

    def write(self, message):
        self.process.stdin.write(message + b"\0")

    def read(self):
        while b"\0" not in self.unread:
            assert select.select([self.process.stdout], [], [], TIME_LIMIT)[0], "Chromium hangs"
            chunk = self.process.stdout.read(1 << 20)
            assert chunk, "Chromium has ended"
            self.unread += chunk
        message, self.unread = self.unread.split(b"\0", 1)
        return message

    def is_problem(self, event, details):
        return event in ("Runtime.exceptionThrown", "Log.entryAdded") or (
            event == "Network.requestWillBeSent" and details["type"] != "Document"
        )

    def evaluate(self, script):
        answer = self.send(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def set_screen(self, width, height, scheme):
        screen = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.send("Emulation.setDeviceMetricsOverride", **screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.send("Emulation.setEmulatedMedia", features=features)

    def navigate(self, url):
        self.send("Page.navigate", url=url)

    def traverse(self, delta):
        history = self.send("Page.getNavigationHistory")
        entry = history["entries"][history["currentIndex"] + delta]
        self.send("Page.navigateToHistoryEntry", entryId=entry["id"])

    def reload(self):
        self.evaluate("delete document.body.dataset.call")
        self.send("Page.reload")
        self.wait_for("document.body?.dataset.call")

    def click(self, selector, at=None):
        point = self.point(selector, at)
        for kind in "mousePressed", "mouseReleased":
            self.send("Input.dispatchMouseEvent", type=kind, button="left", clickCount=1, **point)

    def wheel(self, selector, pixels):
        point = self.point(selector)
        self.send("Input.dispatchMouseEvent", type="mouseWheel", deltaX=0, deltaY=pixels, **point)

    def press(self, *keys):
        for key in keys:
            self.send("Input.dispatchKeyEvent", type="keyDown", key=key, text=key * (len(key) == 1))

    def capture(self):
        return self.send("Page.captureScreenshot")


class Firefox(Browser):
    """Through WebDriver BiDi, on a loopback port that it chooses. Its scheme is always light."""

    PROGRAM = "firefox-esr"
    PREFERENCES = {
        "network.dns.disabled": True,
        "network.proxy.type": 0,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "widget.gtk.overlay-scrollbars.enabled": False,
        "general.smoothScroll": False,
    }
    KEYS = {"Enter": "\ue006", "Escape": "\ue00c", "End": "\ue010", "Home": "\ue011"}
    KEYS |= {"ArrowRight": "\ue014", "ArrowDown": "\ue015"}

    def __init__(self, profile):
        lines = [f'user_pref("{name}", {json.dumps(to)});' for name, to in self.PREFERENCES.items()]
        Path(profile, "user.js").write_text("\n".join(lines), encoding="ascii")
        flags = ["--headless", "--no-remote", "--remote-debugging-port=0", "--profile", profile]
        quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        super().__init__(profile, [self.PROGRAM, *flags], **quiet)

    def attach(self, profile):
        self.stream = self.connect(Path(profile, "WebDriverBiDiServer.json"))
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.tab = self.send("browsingContext.create", type="tab")

    def connect(self, announcement):
        deadline = time.monotonic() + TIME_LIMIT
        while not (announcement.exists() and announcement.read_bytes().rstrip().endswith(b"}")):
            assert time.monotonic() < deadline and self.process.poll() is None, "Firefox is silent"
            time.sleep(0.05)
        address = "127.0.0.1", json.loads(announcement.read_bytes())["ws_port"]
        with socket.create_connection(address, TIME_LIMIT) as connection:
            stream = connection.makefile("rwb")
        key = base64.b64encode(os.urandom(16)).decode()
        request = (
            f"GET /session HTTP/1.1\r\nHost: {address[0]}:{address[1]}\r\nUpgrade: websocket\r\n"
            f"Connection: Upgrade\r\nSec-WebSocket-Key: {key}\r\nSec-WebSocket-Version: 13\r\n\r\n"
        )
        stream.write(request.encode())
        stream.flush()
        assert b" 101 " in stream.readline()
        while stream.readline().strip():
            pass
        return stream

    def close(self):
        self.stream.close()
        super().close()

    def write(self, message):
        """A WebSocket frame of text."""
        size = len(message)
        length = struct.pack("!B", 0x80 | size) if size < 126 else struct.pack("!BH", 0xFE, size)
        masked = bytes(byte ^ 1 for byte in message)
        self.stream.write(b"\x81" + length + bytes([1] * 4) + masked)
        self.stream.flush()

    def read(self):
        _, size = self.stream.read(2)
        if size >= 126:
            size = int.from_bytes(self.stream.read(2 if size == 126 else 8), "big")
        return self.stream.read(size)

    def is_problem(self, event, details):
        return event == "log.entryAdded" and details["level"] == "error"

    def evaluate(self, script):
        expression = f"Promise.resolve({script}).then((value) => JSON.stringify(value ?? null))"
        target = {"context": self.tab["context"]}
        answer = self.send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def command(self, method, **params):
        return self.send(method, context=self.tab["context"], **params)

    def set_screen(self, width, height, scheme):
        assert scheme == "light"
        self.command("browsingContext.setViewport", viewport={"width": width, "height": height})

    def navigate(self, url):
        self.command("browsingContext.navigate", url=url, wait="complete")

    def traverse(self, delta):
        self.command("browsingContext.traverseHistory", delta=delta)

    def reload(self):
        self.command("browsingContext.reload", wait="complete")
        self.wait_for("document.body?.dataset.call")

    def perform(self, kind, actions):
        source = {"type": kind, "id": kind, "actions": actions}
        self.command("input.performActions", actions=[source])

    def click(self, selector, at=None):
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self.perform("pointer", [{"type": "pointerMove"} | self.point(selector, at), *presses])

    def wheel(self, selector, pixels):
        turn = {"type": "scroll", "deltaX": 0, "deltaY": pixels}
        self.perform("wheel", [turn | self.point(selector)])

    def press(self, *keys):
        strokes = [(kind, self.KEYS.get(key, key)) for key in keys for kind in ("keyDown", "keyUp")]
        self.perform("key", [{"type": kind, "value": value} for kind, value in strokes])

    def capture(self):
        return self.command("browsingContext.captureScreenshot")
