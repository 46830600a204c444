"""`deadpan`, with a defect put in from outside: `python broken_worker.py DEFECT run ...`."""

import asyncio
import sys

from deadpan.cli.main import main


def model_raises():
    from deadpan.classify.classifier import Classifier

    def flag(self, posts):
        raise RuntimeError("the model was broken on purpose")

    Classifier.flag = flag


def commits_first():
    """Report a batch as published well before it is, so that its offsets are committed ahead of its flags."""
    from deadpan.kafka.producing.producer import Producer, Receipt

    publish, pending = Producer.publish, []

    async def later(*arguments):
        await asyncio.sleep(30)
        await publish(*arguments)

    async def at_once(*arguments):
        pending.append(asyncio.create_task(later(*arguments)))
        return Receipt()

    Producer.publish = at_once


if __name__ == "__main__":
    {"model_raises": model_raises, "commits_first": commits_first}[sys.argv[1]]()
    sys.exit(main(sys.argv[2:]))
