"""Runs a contestant alone on one core, and times it by the CPU that its process uses."""

import ctypes
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from benchmarks import ROOT
from benchmarks.speed.feeds import Feeds
from kafka_client import KafkaClient
from servers.worker import Worker

PARTITIONS = 6
ROUNDS = 3


class Timing(NamedTuple):
    posts: int
    cpu: float
    wall: float

    @property
    def rate(self):
        """Posts a CPU-second."""
        return self.posts / self.cpu


@dataclass
class Bench:
    kafka: KafkaClient
    folder: Path
    cores: list[int]
    """Contestants get the last. The broker and this process keep to the others."""
    feeds: Feeds
    scale: float

    def scaled(self, count):
        return max(int(count * self.scale), 8)

    def take(self, feed, count):
        """The feed's next posts, as many as `--scale` makes of `count`."""
        return list(islice(feed, self.scaled(count)))

    def python(self, *arguments, cores=None):
        allowed = ",".join(map(str, cores or self.cores[-1:]))
        return ["taskset", "--cpu-list", allowed, sys.executable, *map(str, arguments)]

    def time_script(self, module, values):
        """For a contestant with no Kafka, which times itself."""
        done = subprocess.run(self.python("-m", module), input=b"\n".join(values), capture_output=True, cwd=ROOT)
        if done.returncode:
            raise RuntimeError(f"{module} failed:\n{done.stderr.decode()[-2000:]}")
        return Timing(len(values), *map(float, done.stdout.split()))

    @contextmanager
    def contestant(self, encode=msgspec.json.encode, *, program=("-m", "deadpan"), workers=1, **options):
        """Warmed up, on topics of its own. `options` are `deadpan run`'s."""
        contestant = Contestant(self.kafka)
        options = {"profile": "fast"} | options | contestant.options
        try:
            for number in range(workers):
                log, command = (
                    f"{contestant.input}-{number}.log",
                    self.python(*program, cores=[self.cores[-1 - number]]),
                )
                contestant.workers.append(Worker(self.folder / log, program=command, **options))
            if workers > 1:
                contestant.workers[0].until(contestant.is_shared_evenly, "an even share of the partitions")
            contestant.produce(encoded(self.feeds.warm_up, encode))
            contestant.wait_for(len(self.feeds.warm_up))
            yield contestant
        finally:
            for worker in contestant.workers:
                worker.kill()


class Contestant:
    def __init__(self, kafka):
        self.kafka, self.workers = kafka, []
        self.input, self.output = kafka.topic("posts", PARTITIONS), kafka.topic("flags", PARTITIONS)
        self.options = {"brokers": kafka.address, "topics": self.input, "output": self.output}
        self.options |= {"dead_letter": kafka.topic("dead-letters"), "group": kafka.name("group")}

    def time(self, values, compression="none"):
        """Freeze the contestant, fill its topic, and time it from the thaw until its last flag is in Kafka."""
        flagged = self.kafka.size(self.output)
        for worker in self.workers:
            worker.process.send_signal(signal.SIGSTOP)
        self.produce(values, compression)
        cpu, wall = self._cpu_seconds(), time.perf_counter()
        for worker in self.workers:
            worker.process.send_signal(signal.SIGCONT)
        self.wait_for(flagged + len(values))
        return Timing(len(values), self._cpu_seconds() - cpu, time.perf_counter() - wall)

    def produce(self, values, compression="none"):
        # An idempotent producer would first wait half a second for its id.
        quick = {"enable.idempotence": False, "queue.buffering.max.messages": 0}
        producer = self.kafka.producer(quick | {"compression.type": compression})
        for number, value in enumerate(values):
            producer.produce(self.input, value, partition=number % PARTITIONS)
        producer.flush()

    def wait_for(self, flags):
        self.workers[0].until(lambda: self.kafka.size(self.output) >= flags, f"{flags} flags", 300)

    def is_shared_evenly(self):
        share = PARTITIONS // len(self.workers)
        return all(worker.metric("deadpan_assigned_partitions") == share for worker in self.workers)

    def peak_megabytes(self):
        return peak_megabytes(self.workers[0].process.pid)

    def _cpu_seconds(self):
        return sum(cpu_seconds(worker.process.pid) for worker in self.workers)


def encoded(posts, encode=msgspec.json.encode):
    return [encode(post) for post in posts]


def share_cores():
    """Leave the last core to the contestants. Children inherit the rest."""
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise SystemExit("the speed benchmark needs two cores: one for the contestant and one for Kafka")
    os.sched_setaffinity(0, cores[:-1])
    return cores


def cpu_seconds(pid):
    """From the process's own clock, because /proc counts in ticks of 10 ms."""
    clock = ctypes.c_int()
    if error := ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock)):
        raise OSError(error, os.strerror(error))
    return time.clock_gettime(clock.value)


def peak_megabytes(pid):
    """Of resident memory. 0 once the process has ended."""
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(peak[1]) * 1024 / 1e6 if peak else 0
