"""The worker and a sentiment consumer, end to end, with nothing installed but Python."""

import json
from importlib.resources import files


def sample_posts() -> list[dict[str, str]]:
    """Made-up posts in all five variants. Each says whether it is `meant` as sincere or ironic."""
    return [json.loads(line) for line in (files(__name__) / "samples.jsonl").read_bytes().splitlines()]
