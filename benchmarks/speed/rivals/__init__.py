"""Other ways to do the worker's job. Those that use Kafka take `deadpan run`'s options and call its pipeline."""

import argparse

BATCH = 2048
"""The batch size at which the pipeline is fastest, and the largest that the worker takes."""


def run_options():
    parser = argparse.ArgumentParser()
    for name in ("--brokers", "--topics", "--output", "--group"):
        parser.add_argument(name, required=True)
    return parser.parse_known_args()[0]


def fast_pipeline():
    from deadpan.pipeline import Pipeline
    from deadpan.pipeline_settings import PipelineSettings

    return Pipeline(PipelineSettings(profile="fast"))
