"""Contestants that cannot share this environment. Each is put in the cache on first use, and gives its PYTHONPATH."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks import ROOT
from servers.kafka_broker import CACHE

FIRST_RELEASE = "a717693"
QUIX = "quixstreams==3.28.1"


def quix():
    """It pins other versions of confluent-kafka and pydantic."""
    return str(_cached(QUIX.replace("==", "-"), lambda folder: _pip_install(QUIX, folder)))


def first_release():
    """With its own bundles, and orjson, the one dependency that deadpan has dropped since."""

    def install(folder):
        archive = ["git", "-C", ROOT, "archive", FIRST_RELEASE, "worker", "models"]
        tar = subprocess.run(archive, check=True, stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-xf", "-", "-C", folder], check=True, input=tar)
        _pip_install("orjson>=3.10", folder / "worker")

    return str(_cached(f"deadpan-{FIRST_RELEASE}", install) / "worker")


def _cached(name, install):
    folder = CACHE / name
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            unfinished = Path(scratch, name)
            unfinished.mkdir()
            install(unfinished)
            unfinished.rename(folder)
    return folder


def _pip_install(requirement, folder):
    options = ["--quiet", "--no-warn-conflicts", "--target", folder]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, requirement], check=True)
