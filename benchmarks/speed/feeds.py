"""The posts that contestants are given. `accurate` remembers its answers, so only `with_repeats` repeats a text."""

import copy
import random
from collections import Counter
from itertools import islice, tee

from benchmarks import corpus
from deadpan.classify.text import prepare

WARM_UP = 300
_LONGEST_RUN_OF_REPEATS = 10_000


class Feeds:
    """No two posts are the same to a model, within a feed, across feeds or in the warm-up.

    Each call starts a feed from its beginning, so one contestant's posts must all come from one call.
    """

    def __init__(self, corpora):
        self._seen = set()
        mixed, customers = self._unseen(corpus.posts(corpora, ordinary=True)), corpus.customer_posts(corpora)
        self.warm_up = list(islice(mixed, WARM_UP))
        [self._mixed] = tee(mixed, 1)
        [self._customers] = tee(self._unseen(customers), 1) if customers else [None]

    def mixed(self):
        return copy.copy(self._mixed)

    def distinct(self):
        """By name. Corpora with no customers' posts give only the mixed feed."""
        return {"Mixed": self.mixed()} | ({"Customers": copy.copy(self._customers)} if self._customers else {})

    def _unseen(self, posts):
        repeats = 0
        for post in posts:
            if (text := prepare(post["text"])) not in self._seen:
                self._seen.add(text)
                repeats = 0
                yield post
            elif (repeats := repeats + 1) > _LONGEST_RUN_OF_REPEATS:
                raise SystemExit("the corpora hold too few distinct posts; add more, or lower --scale")


def with_repeats(posts):
    """As many posts, of which half are retweets of the others."""
    chance, originals = random.Random(0), posts[::2]
    retweets = [
        original | {"id": post["id"], "text": f"RT @user: {original['text']}"}
        for post, original in zip(posts[1::2], chance.choices(originals, k=len(posts) // 2), strict=True)
    ]
    return chance.sample(originals + retweets, len(posts))


def describe(feed):
    posts = list(islice(feed, 10_000))
    tags = Counter(post["lang"] for post in posts if "lang" in post)
    shares = ", ".join(f"{tag} {number / tags.total():.0%}" for tag, number in tags.most_common())
    return f"{sum(len(post['text']) for post in posts) / len(posts):.0f} characters on average; {shares}"
