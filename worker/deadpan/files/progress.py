"""How far a long run has come, on standard error."""

import sys
from time import monotonic

FIRST_SECONDS = 2.0
_TERMINAL_SECONDS = 0.25
_LOG_SECONDS = 10.0


class Progress:
    """A terminal gets one line that is rewritten, and a log a new line now and then."""

    def __init__(self) -> None:
        self._start = monotonic()
        self._due = self._start + FIRST_SECONDS
        self._is_terminal = sys.stderr.isatty()
        self._shown = 0

    def show(self, posts: int, share: float | None) -> None:
        if (now := monotonic()) < self._due:
            return
        self._due, seconds = now + (_TERMINAL_SECONDS if self._is_terminal else _LOG_SECONDS), now - self._start
        line = f"{posts:,} posts, {posts / max(seconds, 1e-3):,.0f} a second"
        if share:
            minutes, left = divmod(round(seconds * (1 - share) / share), 60)
            line += f", {share:.0%} done, {minutes}:{left:02} left"
        if self._is_terminal:
            line, self._shown = f"\r{line:{self._shown}}\r", len(line)
        print(line, end="" if self._is_terminal else "\n", file=sys.stderr, flush=True)

    def clear(self) -> None:
        if self._shown:
            print(f"\r{'':{self._shown}}\r", end="", file=sys.stderr, flush=True)
            self._shown = 0
