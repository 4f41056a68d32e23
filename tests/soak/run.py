"""The course of a soak: warm up, break everything in turn, and see that all recovers."""

import itertools
import time
from collections import Counter
from contextlib import closing

import psutil

from tests.soak.checks import judge
from tests.soak.questions import DETAILS, RELEASES, SUMMARY, Question
from tests.soak.traffic import Connection, check, traffic
from tests.soak.world import CACHED
from tests.support.gateways import wait_until
from tests.support.standin import FAULTS

UNTRIED = "faults that no request met"
UNRECOVERED = "things that did not recover"

PHASES = [
    *(([source], fault) for fault in FAULTS for source in ("PYPI", "PIWHEELS")),
    (["PYPI", "PIWHEELS"], 503),
]
_SHARE_BROKEN = 0.6
_LONGEST_RECOVERY = 45
_ENOUGH_TO_FILL_THE_CACHE = 2000


class Soak:
    """`cache_steps` are pairs of a harm to the shared tier and its cure, or of None for neither.

    Give an odd number, so that each of the two sources fails with the tier in each state.
    """

    def __init__(self, world, tally, cache_steps, replicas):
        self.world = world
        self.tally = tally
        self.cache_steps = cache_steps
        self.replicas = replicas
        self.memory = [[] for _ in replicas]
        self.cache_faults = Counter()
        self._to_revise = itertools.cycle(CACHED)

    def run(self, seconds):
        self._warm_up()
        with traffic(self.world, self.tally, self.replicas):
            for (sources, fault), steps in zip(PHASES, itertools.cycle(self.cache_steps)):
                self._phase(sources, fault, *steps, seconds / len(PHASES))
        self.tally.phase = "recovery"
        for name in [name for name, times in self.cache_faults.items() if not times]:
            self.tally.miss(UNTRIED, f"cache {name}")
        for condition in (self._all_is_current, self._documents_are_shared):
            try:
                wait_until(condition, _LONGEST_RECOVERY)
            except AssertionError:
                self.tally.miss(UNRECOVERED, f"not so: {condition.__doc__}")

    def _warm_up(self):
        filling = [
            Question([self.world.cold_name() for _ in range(100)], RELEASES)
            for _ in range(_ENOUGH_TO_FILL_THE_CACHE // 100)
        ]
        for question in filling + [Question(CACHED, each) for each in (RELEASES, DETAILS)]:
            self._ask_each(question)

    def _ask_each(self, question):
        responses = []
        for replica in self.replicas:
            with closing(Connection(replica)) as connection:
                responses.append(check(self.world, self.tally, "other", question, connection.post))
        return responses

    def _phase(self, sources, fault, harm, heal, seconds):
        started = time.monotonic()
        name = harm and harm.__name__.replace("_", " ")
        self.tally.phase = f"{' and '.join(sources)} {fault}" + (f", cache {name}" if harm else "")
        print(self.tally.phase, flush=True)
        if harm:
            self.cache_faults[name] += harm() is not False
        for source in sources:
            self.world.break_source(source, fault, {"retry-after": "1"} if fault == 429 else None)
        for index in self.world.sources.values():
            index.forget_requests()
        self._watch_until(started + seconds * _SHARE_BROKEN)
        for source in sources:
            index = self.world.sources[source]
            while not index.requests and time.monotonic() < started + _LONGEST_RECOVERY:
                self._watch_until(time.monotonic())
            if not index.requests:
                self.tally.miss(UNTRIED, source)
            self.world.mend_source(source)
        if heal:
            heal()
        self._watch_until(started + seconds)

    def _watch_until(self, moment):
        while True:
            self.world.revise(next(self._to_revise))
            for replica, samples in zip(self.replicas, self.memory, strict=True):
                samples.append(psutil.Process(replica.process.pid).memory_info().rss / 2**20)
            time.sleep(min(max(moment - time.monotonic(), 0.02), 0.2))
            if time.monotonic() >= moment:
                return

    def _all_is_current(self):
        """Both replicas give the latest of every package, with no warning."""
        time.sleep(0.2)
        question = Question([*CACHED, self.world.cold_name()], RELEASES)
        long_after = time.monotonic() + 3600
        return all(
            response and judge(self.world, question, long_after, response) is None
            for response in self._ask_each(question)
        )

    def _documents_are_shared(self):
        """What one replica fetches, the other does not."""
        time.sleep(0.2)
        name = self.world.cold_name()
        self._ask_each(Question([name], SUMMARY))
        return self.world.sources["PYPI"].paths.count(f"/pypi/{name}/json") == 1
