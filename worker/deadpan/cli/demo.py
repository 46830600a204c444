"""`deadpan demo`."""

from deadpan.classify.settings import ModelSettings


class Options(ModelSettings):
    """Send sample posts through the worker and a sentiment consumer, on a broker inside this process."""


def main(options: Options) -> int:
    from deadpan.demo import sample_posts
    from deadpan.demo.report import report
    from deadpan.demo.topology import flag_through_kafka

    posts = sample_posts()
    print(f"Sending {len(posts)} posts through an embedded Kafka broker and `deadpan run`...\n", flush=True)
    print(report(posts, flag_through_kafka(posts, options)))
    return 0
