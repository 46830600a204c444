"""Runs a contestant alone on one core, and times it by the CPU that its process uses."""

import os
import re
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks import ROOT
from kafka_client import KafkaClient
from servers.worker import Worker

PARTITIONS = 6
WARM_UP = 300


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
    posts: list[dict]
    scale: float

    def take(self, count, start=0):
        return self.posts[start : start + max(int(count * self.scale), 8)]

    def python(self, *arguments, core=-1):
        return ["taskset", "--cpu-list", str(self.cores[core]), sys.executable, *map(str, arguments)]

    def time_script(self, module, values):
        """For a contestant with no Kafka, which times itself."""
        done = subprocess.run(self.python("-m", module), input=b"\n".join(values), capture_output=True, cwd=ROOT)
        if done.returncode:
            raise RuntimeError(f"{module} failed:\n{done.stderr.decode()[-2000:]}")
        return Timing(len(values), *map(float, done.stdout.split()))

    @contextmanager
    def lane(self, warm_up, *, program=("-m", "deadpan"), workers=1, **options):
        """A warmed-up contestant on topics of its own. `options` are `deadpan run`'s."""
        lane = Lane(self.kafka)
        options = {"profile": "fast"} | options | lane.options
        try:
            for number in range(workers):
                log = self.folder / f"{lane.input}-{number}.log"
                lane.workers.append(Worker(log, program=self.python(*program, core=-1 - number), **options))
            if workers > 1:
                lane.workers[0].until(lane.is_shared_evenly, "an even share of the partitions")
            lane.send(warm_up)
            lane.wait_for(len(warm_up))
            yield lane
        finally:
            for worker in lane.workers:
                worker.kill()


class Lane:
    def __init__(self, kafka):
        self.kafka, self.workers = kafka, []
        self.input, self.output = kafka.topic("posts", PARTITIONS), kafka.topic("flags", PARTITIONS)
        self.options = {"brokers": kafka.address, "topics": self.input, "output": self.output}
        self.options |= {"dead_letter": kafka.topic("dead-letters"), "group": kafka.name("group")}

    def time(self, values, compression="none"):
        """Freeze the contestant, fill its topic, and time it from the thaw until its last flag is in Kafka."""
        processes = [psutil.Process(worker.process.pid) for worker in self.workers]
        flagged = self.kafka.size(self.output)
        for worker in self.workers:
            worker.process.send_signal(signal.SIGSTOP)
        self.send(values, compression)
        cpu, wall = _cpu_seconds(processes), time.perf_counter()
        for worker in self.workers:
            worker.process.send_signal(signal.SIGCONT)
        self.wait_for(flagged + len(values))
        return Timing(len(values), max(_cpu_seconds(processes) - cpu, 0.01), time.perf_counter() - wall)

    def send(self, values, compression="none"):
        producer = self.kafka.producer({"compression.type": compression, "queue.buffering.max.messages": 0})
        for number, value in enumerate(values):
            producer.produce(self.input, value, partition=number % PARTITIONS)
        producer.flush()

    def wait_for(self, flags):
        self.workers[0].until(lambda: self.kafka.size(self.output) >= flags, f"{flags} flags", 300)

    def is_shared_evenly(self):
        share = PARTITIONS // len(self.workers)
        return all(worker.metric("deadpan_assigned_partitions") == share for worker in self.workers)

    def peak_megabytes(self):
        status = Path(f"/proc/{self.workers[0].process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * 1024 / 1e6


def share_cores():
    """Leave the last core to the contestants. Children inherit the rest."""
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise SystemExit("the speed benchmark needs two cores: one for the contestant and one for Kafka")
    os.sched_setaffinity(0, cores[:-1])
    return cores


def _cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)
