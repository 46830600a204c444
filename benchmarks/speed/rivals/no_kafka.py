"""The limit: the worker's bytes-to-bytes code on the lines of standard input. Prints its CPU and wall seconds."""

import gc
import sys
import time

from benchmarks.speed.rivals import BATCH, fast_pipeline
from deadpan.records.exchange import Record

pipeline = fast_pipeline()
records = [Record(offset, line, "posts", 0) for offset, line in enumerate(sys.stdin.buffer.read().splitlines())]
pipeline.process(records[:BATCH])
gc.freeze()
gc.set_threshold(50_000)
cpu, wall = time.process_time(), time.perf_counter()
for start in range(0, len(records), BATCH):
    pipeline.process(records[start : start + BATCH])
print(time.process_time() - cpu, time.perf_counter() - wall)
