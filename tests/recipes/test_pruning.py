"""Pruning takes what an encoder can spare, and what is left survives being stored."""

import copy
import importlib
from pathlib import Path

import pytest
import torch
import transformers

from deadpan.training.architectures.transformer import Network
from deadpan.training.graphs.encoder_graph import load_pruned, read_encoder
from deadpan.training.graphs.export import export_module


@pytest.fixture
def networks(monkeypatch):
    """Whole and pruned. Every other unit copies its neighbour, and nothing reads the first layer's last two heads."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "models" / "recipes")
    torch.manual_seed(0)
    sizes = {"hidden_size": 128, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 128}
    config = transformers.BertConfig(vocab_size=200, initializer_range=0.1, **sizes)
    whole = Network(transformers.BertModel(config, add_pooling_layer=False), 2).eval()
    for values in whole.parameters():  # Equal ones, as no trained model has, would be stored once.
        values.data += 0.01 * torch.randn_like(values)
    for layer in whole.encoder.encoder.layer:
        for values in layer.intermediate.dense.parameters():
            values.data[1::2] = values.data[::2]
    whole.encoder.encoder.layer[0].attention.output.dense.weight.data[:, 64:] = 0
    pruned = copy.deepcopy(whole)
    sample = (pruned(torch.randint(200, (32, 12)))[:, -1] for _ in range(8))
    importlib.import_module("pruning").prune(pruned.encoder, sample, 2 / 3 + 0.01)
    return whole, pruned


def widths(encoder):
    return [(one.attention.output.dense.in_features, one.output.dense.in_features) for one in encoder.encoder.layer]


def test_copies_and_idle_heads_go_and_the_answers_stay(networks):
    whole, pruned = networks
    assert widths(pruned.encoder) == [(64, 64), (128, 64)]
    ids = torch.randint(200, (20, 9))
    assert torch.allclose(pruned(ids), whole(ids), atol=0.01)


def test_a_pruned_encoder_is_read_back_from_its_graph(networks, tmp_path):
    _, pruned = networks
    ids = torch.randint(200, (1, 15))
    export_module(pruned, {"input_ids": ids}, tmp_path / "model.onnx", int8=True)
    config, state = read_encoder(tmp_path / "model.onnx")
    again = Network(transformers.AutoModel.from_config(config, add_pooling_layer=False), 2).eval()
    load_pruned(again, state)
    assert widths(again.encoder) == widths(pruned.encoder)
    assert torch.allclose(again(ids), pruned(ids), atol=0.02)
