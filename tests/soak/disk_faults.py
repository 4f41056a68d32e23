"""What the soak does to the disk cache, which a third gateway shares with the two replicas."""

import http.client
import random
import subprocess
import threading
import time
from contextlib import closing, contextmanager, suppress

import psutil

from tests.soak.checks import judge
from tests.soak.questions import RELEASES, Question
from tests.soak.traffic import Connection
from tests.support.gateways import serving_process

_PAGE = 4096
_LONGEST_WAIT_FOR_A_WRITE = 20


class DiskFaults:
    """Each fault says whether it could be done. The gateway must mend all of them by itself."""

    def __init__(self, cache, writer):
        self._file = cache.file
        self._writer = psutil.Process(writer.process.pid)
        self._chance = random.Random(0)
        faults = (self.overwrite_pages, self.flip_bytes, self.cut_off, self.delete)
        self.steps = [(each, None) for fault in faults for each in (self.kill_in_mid_write, fault)]
        self.steps.append((None, None))

    def kill_in_mid_write(self):
        """Kills a worker and its database process while that has the journal open."""
        deadline = time.monotonic() + _LONGEST_WAIT_FOR_A_WRITE
        while time.monotonic() < deadline:
            for worker in self._writer.children():
                with suppress(psutil.Error):
                    if any(self._kill_if_writing(worker, child) for child in worker.children()):
                        return True
        return False

    def _kill_if_writing(self, worker, database):
        for _ in range(20):
            database.suspend()
            while database.status() not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
                time.sleep(0)
            if any(each.path.endswith("-journal") for each in database.open_files()):
                worker.kill()
                database.kill()
                return True
            database.resume()
            time.sleep(0.001)
        return False

    def overwrite_pages(self):
        return self._scribble(times=50, length=_PAGE, pages_within=200)

    def flip_bytes(self):
        """Damage that SQLite mostly does not notice, as it falls inside the documents."""
        return self._scribble(times=2000, length=1, pages_within=10**6)

    def _scribble(self, times, length, pages_within):
        with suppress(FileNotFoundError), self._file.open("r+b") as file:
            size = min(self._file.stat().st_size, pages_within * _PAGE)
            for _ in range(times):
                file.seek(self._chance.randrange(size + 1) // length * length)
                file.write(self._chance.randbytes(length))
            return True
        return False

    def cut_off(self):
        with suppress(FileNotFoundError), self._file.open("r+b") as file:
            file.truncate(self._file.stat().st_size // 2)
            return True
        return False

    def delete(self):
        with suppress(FileNotFoundError):
            self._file.unlink()
            return True
        return False


@contextmanager
def writing_gateway(flags, world, tally):
    """A gateway that keeps filling the cache. It may lose a request, but not answer wrongly."""

    def keep_asking():
        with closing(Connection(gateway)) as connection:
            while not stop.wait(0.2):
                question = Question([world.cold_name() for _ in range(5)], RELEASES)
                asked_at = time.monotonic()
                try:
                    response = connection.post(question.body)
                except (OSError, http.client.HTTPException):
                    connection.close()
                    continue
                if verdict := judge(world, question, asked_at, response):
                    tally.miss(verdict, response)

    stop = threading.Event()
    with serving_process(*flags, "--workers", 2, stderr=subprocess.DEVNULL) as gateway:
        thread = threading.Thread(target=keep_asking)
        thread.start()
        try:
            yield gateway
        finally:
            stop.set()
            thread.join()
