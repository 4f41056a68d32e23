"""A page of the explorer in Chromium, which a test steers as a user would."""

import json
import re
from functools import partial

DOUBTS = re.compile(r"Could not ask|could not be found out|does not ask|cannot be answered")


class Page:
    """Its other methods are the actions of `drivers/explorer.js`."""

    def __init__(self, process, *, is_phone):
        self._process = process
        self.is_phone = is_phone
        self.expects_failed_requests = False

    def __getattr__(self, action):
        return partial(self._call, action)

    def _call(self, action, *arguments):
        print(json.dumps([action, *arguments], default=str), file=self._process.stdin, flush=True)
        reply = json.loads(self._process.stdout.readline())
        assert "error" not in reply, reply["error"]
        return reply["result"]

    def visit(self, gateway, address=""):
        self.open(f"{gateway.root}/explore/{address}")
        self.settle()

    def read(self, card=None):
        """The text of the screen or of one card, once it has arrived."""
        self.settle()
        return self.words(f'section[aria-label="{card}"]' if card else "body")

    def look(self, card=None):
        """As `read`, for a screen in which axe finds nothing serious, and that is not too wide."""
        text = self.read(card)
        assert self.violations() == []
        return text

    def shows(self, selector):
        """Whether all of an element is in the window."""
        self.settle()
        box = f"document.querySelector({selector!r}).getBoundingClientRect()"
        return self.evaluate(f"{box}.top >= 0 && {box}.bottom <= innerHeight + 1")

    def scrolled(self):
        self.settle()
        return self.evaluate("new Promise(requestAnimationFrame).then(() => Math.round(scrollY))")

    def height(self):
        self.settle()
        return self.evaluate("document.documentElement.scrollHeight")

    def copy(self, place=0):
        """What one of the screen's buttons puts on the clipboard."""
        self.touch(f".command button >> nth={place}")
        self.wait_for(f".command button >> nth={place}", "Copied")
        return self.evaluate("navigator.clipboard.readText()")

    def close(self):
        """Fails if the console had an error, or if another site was asked."""
        seen = json.loads(self._process.communicate(timeout=60)[0])
        is_expected = self.expects_failed_requests
        problems = [e for e in seen["problems"] if not (is_expected and "Failed to load" in e)]
        assert (problems, seen["outside"]) == ([], [])


def lacks(text, *parts):
    """Those of the parts that a text does not have."""
    return [part for part in parts if part not in text]
