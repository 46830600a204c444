"""One group of workers on its own topics, kept running as a process supervisor would keep it."""

import itertools
import signal
import sys
import time
from pathlib import Path

from benchmarks.faults.checker import Checker
from benchmarks.faults.feed import Feed
from benchmarks.faults.group import Group
from servers.process import wait_until
from servers.worker import Worker

PARTITIONS = 6
STALL_SECONDS = 180
COMPACTED = {"cleanup.policy": "compact", "segment.ms": "100", "min.cleanable.dirty.ratio": "0.01"}


class Trial:
    """`options` go to every worker. `exits` collects the workers that ended by themselves."""

    def __init__(self, kafka, folder, posts, rate, **options):
        self.kafka, self.folder = kafka, folder
        self.input = kafka.topic("posts", PARTITIONS)
        self.compacted = kafka.topic("compacted", 1, COMPACTED)
        # The broker stamps each flag as it arrives, which times recoveries with no polling.
        self.output = kafka.topic("flags", PARTITIONS, {"message.timestamp.type": "LogAppendTime"})
        self.dead_letter = kafka.topic("dead-letters", 1)
        self.group = kafka.name("group")
        self._group = Group(kafka.address, self.group)
        self.feed = Feed(kafka, self.input, posts, rate)
        self.checker = Checker(kafka.address, [self.input, self.compacted], self.output, self.dead_letter)
        self.workers, self.exits = [], []
        self._numbers = itertools.count()
        self._options = options | {
            "brokers": kafka.address,
            "topics": f"{self.input},{self.compacted}",
            "output": self.output,
            "dead_letter": self.dead_letter,
            "group": self.group,
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
        self.checker.close()
        self._group.close()

    def launch(self, defect=None):
        """A worker that nothing restarts."""
        program = defect and [sys.executable, str(Path(__file__).with_name("broken_worker.py")), defect]
        return Worker(self.folder / f"{self.group}-{next(self._numbers)}.log", program=program, **self._options)

    def resize(self, count):
        """Start workers, or stop the oldest gracefully, and wait until the group has settled at that size."""
        self.workers += [self.launch() for _ in range(count - len(self.workers))]
        leaving, self.workers = self.workers[: len(self.workers) - count], self.workers[len(self.workers) - count :]
        for worker in leaving:
            worker.process.send_signal(signal.SIGTERM)
        for worker in leaving:
            if status := worker.wait(STALL_SECONDS):
                raise AssertionError(f"a worker exited with {status} on SIGTERM:\n{worker.log}")
        self.until(lambda: self._group.size() == count, f"a stable group of {count}")

    def kill(self, worker):
        worker.kill()
        self.workers[self.workers.index(worker)] = self.launch()

    def settle(self):
        """Wait until the group has committed all that has been sent so far."""
        self.sleep(0.3)  # Lets the trickle reach every partition.
        self.feed.flush()
        ends = dict(self.feed.ends)

        def reached():
            committed = self.committed()
            return all(committed.get(place, 0) >= end for place, end in ends.items())

        self.until(reached, lambda: f"commits up to {ends}, not {self.committed()}: the workers have stalled")

    def committed(self):
        return {tuple(place): stored.offset for place, stored in (self._group.committed() or {}).items()}

    def coordinator(self):
        return self.until(self._group.coordinator, "the group's coordinator")

    def replicas(self):
        """Each topic's partitions, with their `leader`, `replicas` and `isrs`."""
        topics = self.kafka.admin.list_topics(timeout=30).topics
        return {name: list(topic.partitions.values()) for name, topic in topics.items()}

    def sleep(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() >= end, "time to pass", seconds + STALL_SECONDS)

    def until(self, condition, what, timeout=STALL_SECONDS):
        return wait_until(lambda: self._restart_exited() or condition(), what, timeout)

    def _restart_exited(self):
        for number, worker in enumerate(self.workers):
            if worker.process.poll() == 0:
                raise AssertionError(f"a worker stopped unasked, with status 0:\n{worker.log}")
            if worker.process.returncode is not None:
                self.exits.append(worker)
                self.workers[number] = self.launch()
