"""A post that waits for a person's label, as the review topic holds it."""

from typing import Annotated, Literal, Self, cast

import msgspec

from deadpan.records.flag import Flag
from deadpan.records.polarity import adjust_polarity
from deadpan.records.post import MAX_TEXT_CHARACTERS, Post

Reason = Literal["random", "disagreement", "inversion", "close_call", "file"]
"""`file` is for a post of a file that is reviewed whole."""


class ReviewRecord(msgspec.Struct, frozen=True, kw_only=True):
    text: str
    context: str | None = None
    """The parent's text."""
    polarity: float | str | None = None
    """The post's own sentiment, before the flag corrected it."""
    reason: Reason
    stands_for: Annotated[float, msgspec.Meta(ge=1)] = 1.0
    """One over the chance that the post had of being chosen. Weighted by it, the chosen posts mirror their feed."""
    flag: Flag
    candidate: Flag | None = None
    """The candidate's flag, where its action differs."""

    @classmethod
    def of(cls, post: Post, flag: Flag, reason: Reason, stands_for: float = 1.0, candidate: Flag | None = None) -> Self:
        # A weight of 1 changes nothing, but gives a number or a label for whatever the record held.
        polarity = None if flag.polarity is None else adjust_polarity(cast(str, post.polarity), 1, post.polarity_scale)
        return cls(
            text=_writable(post.text),
            context=_writable(post.context) if post.context else None,
            polarity=polarity,
            reason=reason,
            stands_for=stands_for,
            flag=flag,
            candidate=candidate,
        )

    @classmethod
    def decode(cls, value: bytes) -> Self:
        """Raises `msgspec.DecodeError`."""
        return msgspec.json.decode(value, type=cls)

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    @property
    def key(self) -> bytes:
        return self.flag.id.encode()

    @property
    def post(self) -> Post:
        """With the tag that sends it to the route that it took before."""
        tag = "-".join(filter(None, (self.flag.lang, self.flag.variant)))
        return Post(self.text, self.flag.id, tag or None, context=self.context)


def _writable(text: str) -> str:
    """Within the limit on a post, keeping the two ends that models read, and with no half of a surrogate pair."""
    if len(text) > MAX_TEXT_CHARACTERS:
        end = MAX_TEXT_CHARACTERS // 2 - 2
        text = f"{text[:end]} … {text[-end:]}"
    return text.encode(errors="replace").decode()
