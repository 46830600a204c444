"""Speed, faults and memory, measured on real Kafka. Run from the checkout: `make speed`, `make faults`, `make soak`."""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]

# The tests own the code that starts Kafka, Redis and the worker.
sys.path.append(str(ROOT / "tests"))
