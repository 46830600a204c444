import os

# Tests share the machine with brokers and workers, where torch's threads spend their time waiting for one another.
os.environ.setdefault("OMP_NUM_THREADS", "1")

pytest_plugins = ["fixtures.commands", "fixtures.corpora", "fixtures.pipelines", "fixtures.services"]
