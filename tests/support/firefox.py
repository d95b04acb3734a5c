"""Firefox with its strict rules for files, behind the few calls of playwright that tests use."""

import json
import subprocess
import time
from contextlib import contextmanager, suppress

from websockets.sync.client import connect

from tests.support.programs import free_port, running

_PREFERENCES = {
    "remote.prefs.recommended": False,  # those would relax the rules for files
    "security.fileuri.strict_origin_policy": True,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.aboutwelcome.enabled": False,
    "browser.preonboarding.enabled": False,
    "termsofuse.bypassNotification": True,
    "datareporting.policy.dataSubmissionEnabled": False,
}


class FirefoxError(Exception):
    pass


@contextmanager
def firefox(profile):
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    port = free_port()
    words = (
        "--headless",
        "--no-remote",
        "--profile",
        profile,
        "--remote-debugging-port",
        port,
        "about:blank",
    )
    with (
        running("firefox-esr", *words, port=port, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL),
        connect(f"ws://127.0.0.1:{port}/session", proxy=None, open_timeout=60) as socket,
    ):

        def call(method, **params):
            socket.send(json.dumps({"id": 1, "method": method, "params": params}))
            reply = json.loads(socket.recv(60))
            if reply["type"] == "error":
                raise FirefoxError(reply["message"])
            return reply["result"]

        call("session.new", capabilities={})
        yield call


class FirefoxTab:
    def __init__(self, call):
        self._call = call
        self._id = call("browsingContext.create", type="tab")["context"]

    @property
    def url(self):
        return self.evaluate("location.href")

    def goto(self, url, wait_until="load"):
        wait = "complete" if wait_until == "load" else "none"
        self._call("browsingContext.navigate", context=self._id, url=url, wait=wait)

    def evaluate(self, expression, arg=None):
        """Like playwright's, it calls an expression that is a function."""
        value = f"(found => typeof found == 'function' ? found({json.dumps(arg)}) : found)(({expression}))"
        code = f"Promise.resolve({value}).then(value => JSON.stringify(value ?? null))"
        reply = self._call(
            "script.evaluate", expression=code, target={"context": self._id}, awaitPromise=True
        )
        if reply["type"] == "exception":
            raise FirefoxError(reply["exceptionDetails"]["text"])
        return json.loads(reply["result"]["value"])

    def wait_for_function(self, expression, arg=None, timeout=20_000):
        for _ in range(timeout // 20):
            with suppress(FirefoxError):  # it may be between two pages
                if self.evaluate(expression, arg):
                    return
            time.sleep(0.02)
        raise FirefoxError(f"never true at {self.url}: {expression} {arg}")

    def wait_for_url(self, url):
        self.wait_for_function("url => location.href == url", url)

    def wait_for_timeout(self, milliseconds):
        time.sleep(milliseconds / 1000)

    def text_content(self, selector):
        return self.evaluate("selector => document.querySelector(selector).textContent", selector)

    def click(self, selector):
        middle = "box => [box.x + box.width / 2 | 0, box.y + box.height / 2 | 0]"
        x, y = self.evaluate(
            f"at => ({middle})(document.querySelector(at).getBoundingClientRect())", selector
        )
        presses = [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        mouse = {
            "type": "pointer",
            "id": "mouse",
            "actions": [{"type": "pointerMove", "x": x, "y": y}, *presses],
        }
        self._call("input.performActions", context=self._id, actions=[mouse])

    def go_back(self):
        self._call("browsingContext.traverseHistory", context=self._id, delta=-1)

    def go_forward(self):
        self._call("browsingContext.traverseHistory", context=self._id, delta=1)

    def reload(self, wait_until):
        self._call("browsingContext.reload", context=self._id, wait="none")

    def close(self):
        self._call("browsingContext.close", context=self._id)
