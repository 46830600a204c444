"""`deadpan train`."""

from deadpan.training.settings import TrainSettings as Options

__all__ = ["Options", "main"]


def main(options: Options) -> int:
    from deadpan.training.train import train

    print(train(options))
    print(f"Wrote {options.out}. Serve it with --models {options.out}.")
    return 0
