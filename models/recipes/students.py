"""A fine-tuned transformer made smaller: cut to its first layers, and pruned."""

from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer

from deadpan.classify.bundle import GRAPH
from deadpan.classify.manifest import GraphSpec
from deadpan.training.architectures import Start, Trained
from deadpan.training.architectures.transformer import PADDING, Network, TrainedTransformer, from_graph
from deadpan.training.graphs.exits import exit_bands
from deadpan.training.minibatches import shuffled_batches, stack
from deadpan.tuning.examples import Examples
from pruning import prune

LAYERS = 8
"""Fine-tuned, these encoders answer as well at the eighth layer as at the twelfth, and far worse at the fifth."""
KEPT_SHARE = 0.75
SAMPLE_ROWS = 2_000


def first_layers(encoder: str, out: Path) -> Path:
    AutoModel.from_pretrained(encoder, num_hidden_layers=LAYERS).save_pretrained(out)
    AutoTokenizer.from_pretrained(encoder).save_pretrained(out)
    return out


def write_pruned(teacher: Start, rows: Examples, folder: Path) -> None:
    """As a graph for a student to start from."""
    heads, random = teacher.spec.outputs, np.random.default_rng(0)
    whole, tokenizer = from_graph(teacher, heads)
    encoder, answering = (
        whole.encoder,
        dict(zip([*whole.depths, len(whole.encoder.encoder.layer)], whole.answering, strict=True)),
    )
    del encoder.encoder.layer[LAYERS:]
    encoder.config.num_hidden_layers = LAYERS
    network = Network(encoder, len(heads))
    for depth, layer in zip([*network.depths, LAYERS], network.answering, strict=True):
        layer.load_state_dict(answering[depth].state_dict())
    student = TrainedTransformer(network, tokenizer, heads, teacher.spec.uses_context, nudged=False)
    sample = rows.select(random.permutation(len(rows))[:SAMPLE_ROWS])
    ids = student.encode(sample.texts, sample.contexts)
    torch.manual_seed(0)
    prune(encoder, (network(stack(ids, b, PADDING))[:, -1] for b in shuffled_batches(ids, 32, random)), KEPT_SHARE)
    student.bands = exit_bands(student.exit_logits(sample.texts[:1], [None]), heads)
    write_start(student, folder)


def write_start(trained: Trained, folder: Path) -> None:
    """A graph with no routes."""
    folder.mkdir(exist_ok=True)
    (folder / "spec.json").write_text(trained.export(folder).spec(trained.heads).model_dump_json())


def read_start(folder: Path) -> Start:
    return Start(folder / GRAPH, GraphSpec.model_validate_json((folder / "spec.json").read_bytes()))
