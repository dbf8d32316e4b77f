"""Chromium, driven over its DevTools pipe with real clicks and keys. It runs in a test's network
namespace, which has no way out."""
import base64
import json
import os
import pathlib
import select
import subprocess
import time

from support.net import eventually

WIDE, NARROW = (1280, 800), (390, 800)
KEYS = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27}
# The visible elements of a selector, in the topmost dialog if there is one.
SHOWN = """[...([...document.querySelectorAll("dialog[open]")].at(-1) ?? document)
    .querySelectorAll({})].filter(each => each.checkVisibility())"""


def labelled(label):
    """JavaScript for the control that has this label."""
    return SHOWN.format('"label"') + f""".find(each => (each.querySelector("span") ?? each)
        .textContent === {json.dumps(label)})?.control"""


class Browser:
    def __init__(self, namespace, folder):
        # Chromium wants the pipes as descriptors 3 and 4.
        self.process = subprocess.Popen([
            *namespace.prefix, "sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "-",
            "chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
            "--disable-background-networking", "--disable-component-update", "--disable-sync",
            "--no-proxy-server", f"--user-data-dir={folder}/browser", "--remote-debugging-pipe",
            *(["--no-sandbox"] if os.geteuid() == 0 else []), "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.received, self.last_id, self.session = b"", 0, {}
        self.faults, self.requested = [], set()
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.resize(WIDE)

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        if failure:
            print(self.faults, self.address, self.text[:3000])
        self.process.stdin.close()
        self.process.stdout.close()
        self.process.terminate()
        self.process.wait(30)
        assert not self.faults

    def receive(self):
        while b"\0" not in self.received:
            assert select.select([self.process.stdout], [], [], 90)[0], "Chromium is silent"
            more = self.process.stdout.read(1 << 20)
            assert more, "Chromium has ended"
            self.received += more
        message, _, self.received = self.received.partition(b"\0")
        return json.loads(message)

    def call(self, method, **params):
        self.last_id += 1
        request = {"id": self.last_id, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.last_id:
            self.note(message["method"], message["params"])
        # A script fails while one document replaces another, and whoever waits asks again.
        assert "error" not in message or method == "Runtime.evaluate", message
        return message.get("result", {})

    def note(self, event, params):
        """An exception or a breach of the page's policy fails the test."""
        if event == "Runtime.exceptionThrown":
            self.faults.append(params["exceptionDetails"])
        elif event == "Log.entryAdded" and params["entry"]["source"] in ("security", "javascript"):
            self.faults.append(params["entry"]["text"])
        elif event == "Network.requestWillBeSent":
            self.requested.add(params["request"]["url"])

    def evaluate(self, script):
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True,
                          awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply.get("result", {}).get("value")

    def wait(self, script):
        """Returns the script's value, once that is true."""
        return eventually(lambda: self.evaluate(script), 60, 0.03)

    def load(self, url):
        """As from a bookmark, in a new document."""
        for each in ("about:blank", url):
            self.call("Page.navigate", url=each)
            self.wait(f"location.protocol === {json.dumps(each.split(':')[0] + ':')}")

    def go(self, address):
        self.evaluate(f"""new Promise(done => {{
            if (location.hash === {json.dumps(address)}) done();
            addEventListener("hashchange", () => done(), {{once: true}});
            location.hash = {json.dumps(address)};
        }})""")

    def back(self):
        self.evaluate("""new Promise(done => {
            addEventListener("hashchange", () => done(), {once: true});
            history.back();
        })""")

    @property
    def address(self):
        return self.evaluate("location.hash")

    @property
    def text(self):
        return " ".join((self.evaluate("document.body?.innerText") or "").split())

    def expect(self, *texts):
        eventually(lambda: (shown := self.text) and all(each in shown for each in texts), 60, 0.03)

    def expect_no(self, text):
        eventually(lambda: text not in self.text, 60, 0.03)

    def expect_dialog(self, is_open=True):
        self.wait(f"{'!!' if is_open else '!'}document.querySelector('dialog')")

    def click_on(self, element):
        """`element` is JavaScript. The click is made once nothing else is in its place."""
        x, y = self.wait(f"""(element => {{
            if (!element) return;
            element.scrollIntoView({{block: "center"}});
            const {{x, y, width, height}} = element.getClientRects()[0];
            const middle = [x + width / 2, y + height / 2];
            return element.contains(document.elementFromPoint(...middle)) && middle;
        }})({element})""")
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def click(self, text, row=""):
        """A link or a button, in the table's row that has the text `row`."""
        self.click_on(SHOWN.format('"a, button"') + f""".find(each =>
            each.textContent === {json.dumps(text)} &&
            (each.closest("tr")?.innerText ?? "").includes({json.dumps(row)}))""")

    def press(self, key):
        text = "\r" if key == "Enter" else "" if key in KEYS else key
        for kind in ("keyDown", "keyUp"):
            self.call("Input.dispatchKeyEvent", type=kind, key=key, text=text,
                      windowsVirtualKeyCode=KEYS.get(key, 0))

    def type(self, text):
        for character in text:
            self.press(character)

    def fill(self, label, text):
        """Only the last character is a key of its own, since each takes a frame."""
        self.click_on(labelled(label))
        self.evaluate("document.activeElement.select()")
        self.call("Input.insertText", text=text[:-1])
        self.type(text[-1])

    def choose(self, label, start):
        """Types the start of an option at a list that has just got the focus."""
        self.wait(f"""(list => {{
            if (![...list?.options ?? []].some(each => each.text.startsWith({json.dumps(start)})))
                return false;
            list.blur();
            list.focus();
            return true;
        }})({labelled(label)})""")
        # With the events' own time, so that a slow machine makes no pause in the word.
        now = time.time()
        for character in start:
            self.call("Input.dispatchKeyEvent", type="char", text=character, timestamp=now)

    def tick(self, label):
        self.click_on(labelled(label))

    def value(self, label):
        return self.wait(f"(control => control && [control.value])({labelled(label)})")[0]

    def error_at(self, label):
        """Waits until that field is marked, has the focus, and is described by an error."""
        return self.wait(f"""(control => control?.ariaInvalid && control.matches(":focus") &&
            control.parentElement.querySelector(".error").textContent)({labelled(label)})""")

    def resize(self, size):
        self.call("Emulation.setDeviceMetricsOverride", width=size[0], height=size[1],
                  deviceScaleFactor=1, mobile=False)

    def check_layout(self, name):
        """A narrow window must not scroll sideways. WIREDNS_SCREENSHOTS may name a folder for
        pictures: wide, and narrow in dark colours."""
        folder = os.environ.get("WIREDNS_SCREENSHOTS")
        for size, scheme, suffix in ((NARROW, "dark", "-narrow"), (WIDE, "light", "")):
            self.resize(size)
            self.wait(f"innerWidth === {size[0]}")
            assert self.evaluate("""[...document.querySelectorAll("html, dialog")]
                .every(each => each.scrollWidth <= each.clientWidth)"""), name
            if folder:
                self.call("Emulation.setEmulatedMedia",
                          features=[{"name": "prefers-color-scheme", "value": scheme}])
                pathlib.Path(folder, f"{name}{suffix}.png").write_bytes(
                    base64.b64decode(self.call("Page.captureScreenshot")["data"]))
