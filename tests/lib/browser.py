"""Drives headless Chromium through its DevTools pipe, with real mouse and key events."""
import base64
import fcntl
import json
import os
import pathlib
import subprocess
import tempfile

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--remote-debugging-pipe"]


def check(text, *parts):
    assert all(part in text for part in parts), (text, parts)


class Browser:
    """Leaving the `with` block fails if any page logged an error or asked for anything."""

    def __init__(self, width=1200, height=600):
        self.profile = tempfile.TemporaryDirectory(dir=".", ignore_cleanup_errors=True)
        its_input, commands = os.pipe()
        replies, its_output = os.pipe()

        def take_descriptors():
            for number, end in enumerate([fcntl.fcntl(its_input, fcntl.F_DUPFD, 10),
                                          fcntl.fcntl(its_output, fcntl.F_DUPFD, 10)], 3):
                os.dup2(end, number)

        flags = FLAGS + ["--no-sandbox"] * (os.geteuid() == 0)
        self.process = subprocess.Popen(
            [os.environ["BROWSER"], *flags, f"--user-data-dir={self.profile.name}", "about:blank"],
            preexec_fn=take_descriptors, close_fds=False, stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        os.close(its_input)
        os.close(its_output)
        self.commands, self.replies = open(commands, "wb", 0), open(replies, "rb", 0)
        self.unread, self.serial, self.session, self.complaints = b"", 0, None, []
        self.loaded = False
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        self.session = self.call("Target.attachToTarget", targetId=target,
                                 flatten=True)["sessionId"]
        for domain in "Page", "Runtime", "Log", "Network":
            self.call(f"{domain}.enable")
        self.resize(width, height)

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.process.terminate()
        self.process.wait()
        self.profile.cleanup()
        assert not self.complaints, self.complaints

    def receive(self):
        while b"\0" not in self.unread:
            more = self.replies.read(1 << 20)
            assert more, "the browser has gone"
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        method = message.get("method")
        self.loaded |= method == "Page.loadEventFired"
        if method in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled", "Log.entryAdded",
                      "Page.javascriptDialogOpening"):
            self.complaints.append(message)
        if method == "Network.requestWillBeSent" and message["params"].get("type") != "Document":
            if not message["params"]["request"]["url"].startswith("data:"):
                self.complaints.append(message)
        return message

    def call(self, method, **params):
        self.serial += 1
        command = {"id": self.serial, "method": method, "params": params}
        if self.session:
            command["sessionId"] = self.session
        self.commands.write(json.dumps(command).encode() + b"\0")
        while (message := self.receive()).get("id") != self.serial:
            pass
        assert "error" not in message, message
        return message["result"]

    def resize(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)

    def load(self, method, **params):
        self.loaded = False
        self.call(method, **params)
        while not self.loaded:
            self.receive()
        self.settle()

    def open(self, path):
        self.load("Page.navigate", url=pathlib.Path(path).resolve().as_uri())

    def reload(self):
        self.load("Page.reload")

    def back(self):
        self.evaluate("new Promise(done => { addEventListener('popstate', done); history.back() })"
                      ".then(() => {})")

    def evaluate(self, expression):
        result = self.call("Runtime.evaluate", expression=expression, returnByValue=True,
                           awaitPromise=True)
        assert "exceptionDetails" not in result, result
        return result["result"].get("value")

    def settle(self):
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def text(self, identity):
        return " ".join(self.evaluate(f"document.getElementById('{identity}').innerText").split())

    def box(self, identity):
        return self.evaluate(f"document.getElementById('{identity}').getBoundingClientRect()"
                             ".toJSON()")

    def move(self, x, y):
        self.call("Input.dispatchMouseEvent", type="mouseMoved", x=x, y=y)

    def click(self, x, y):
        for kind in "mousePressed", "mouseReleased":
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def click_on(self, selector):
        box = self.evaluate(f"document.querySelector('{selector}')"
                            ".getBoundingClientRect().toJSON()")
        self.click(box["left"] + 4, box["top"] + 4)

    def press(self, *keys):
        for key in keys:
            text = {"text": key} if len(key) == 1 else {}
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, **text)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def screenshot(self, path):
        self.settle()
        picture = self.call("Page.captureScreenshot")["data"]
        pathlib.Path(path).write_bytes(base64.b64decode(picture))


class FlameGraph(Browser):
    """Finds a frame as a user does: by its level, and how far across the graph it is."""

    ROW = 18

    def point(self, level, across):
        graph, offset = self.box("graph"), (level + 1) * self.ROW
        inverted = self.evaluate("document.getElementById('invert').ariaPressed") == "true"
        return (graph["left"] + across * graph["width"],
                graph["top"] + offset if inverted else graph["bottom"] - offset)

    def tooltip(self, level, across):
        self.move(*self.point(level, across))
        return "" if self.evaluate("tooltip.hidden") else self.text("tooltip")

    def zoom(self, level, across):
        self.click(*self.point(level, across))

    def colour(self, level, across):
        graph, (x, y) = self.box("graph"), self.point(level, across)
        return self.evaluate(f"""{{
            const copy = new OffscreenCanvas(1, 1).getContext("2d");
            copy.drawImage(graph, {round(graph["left"] - x)}, {round(graph["top"] - y)});
            [...copy.getImageData(0, 0, 1, 1).data];
        }}""")
