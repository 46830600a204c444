"""New bundles, tried on a sample of live posts beside the serving ones."""

import random
import time
from collections.abc import Sequence
from pathlib import Path

from deadpan.classify.classifier import Classifier
from deadpan.classify.settings import ModelSettings
from deadpan.records.flag import Flag
from deadpan.records.post import Post

TIME_SHARE = 0.1
SAVED_SECONDS = 0.5
POSTS_PER_RUN = 32


class Candidate:
    """It scores every post of a quiet feed, and of a busy one as many as fit in a tenth of the time."""

    def __init__(self, settings: ModelSettings, folder: Path) -> None:
        self._settings, self._folder = settings, folder
        self._classifier = Classifier(settings.model_copy(update={"models": folder}))
        routes = self._classifier.routes.items()
        self.models = {name: route.model for name, route in routes if route.bundle.folder.is_relative_to(folder)}
        """By route. The other routes are not its own, and are not compared."""
        self._languages = {name.partition("-")[0] for name in self.models}
        self._credit, self._credited_at = SAVED_SECONDS, time.monotonic()

    def reloaded(self) -> "Candidate":
        return Candidate(self._settings, self._folder)

    def sample(self, posts: Sequence[Post], flags: Sequence[Flag]) -> dict[int, Flag]:
        """Its own flags for some of the posts, by row. `flags` are those that were served."""
        now = time.monotonic()
        self._credit = min(self._credit + (now - self._credited_at) * TIME_SHARE, SAVED_SECONDS)
        self._credited_at = now
        rows = [row for row, flag in enumerate(flags) if flag.lang in self._languages] if self._credit > 0 else []
        runs = [rows[start : start + POSTS_PER_RUN] for start in range(0, len(rows), POSTS_PER_RUN)]
        random.shuffle(runs)
        own: dict[int, Flag] = {}
        while runs and self._credit > 0:
            run, started = runs.pop(), time.thread_time()
            for row, flag in zip(run, self._classifier.flag([posts[row] for row in run]), strict=True):
                if flag.model in self.models.values():
                    flag.id, flag.source = flags[row].id, flags[row].source
                    own[row] = flag
            self._credit -= time.thread_time() - started
        return own
