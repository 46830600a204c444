"""Exported graphs answer as their modules do, at shapes that the export never saw."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from torch import nn

from deadpan.training.graphs.export import export_module


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(600, 8)
        self.lstm = nn.LSTM(8, 8, batch_first=True)
        self.gru = nn.GRU(8, 4, batch_first=True, bidirectional=True)
        self.dropout = nn.Dropout(0.5)

    def forward(self, ids):
        _, last = self.gru(self.dropout(self.lstm(self.embedding(ids))[0]))
        return torch.cat([last[0], last[1]], dim=1)


def run(path, values):
    return onnxruntime.InferenceSession(path).run(["logits"], {"input": values.numpy()})[0]


@pytest.mark.parametrize("int8", [False, True])
def test_batch_and_length_are_free(tmp_path, int8):
    torch.manual_seed(0)
    module, path = Recurrent(), tmp_path / "model.onnx"
    export_module(module, {"input": torch.randint(600, (2, 5))}, path, int8)
    for shape in [(1, 1), (7, 30)]:
        ids = torch.randint(600, shape)
        assert run(path, ids) == pytest.approx(module(ids).detach().numpy(), abs=0.01 if int8 else 1e-5)


def test_the_largest_products_do_not_saturate(tmp_path):
    module, path, ones = nn.Linear(128, 64), tmp_path / "model.onnx", torch.ones(1, 128)
    nn.init.ones_(module.weight)
    export_module(module, {"input": ones}, path, int8=True)
    assert run(path, ones) == pytest.approx(module(ones).detach().numpy(), rel=1e-4)
    # Processors with VNNI never saturate, so the bound itself is checked too.
    (weights,) = [tensor for tensor in onnx.load(path).graph.initializer if tensor.data_type == onnx.TensorProto.INT8]
    assert 2 * 255 * int(onnx.numpy_helper.to_array(weights).max()) < 2**15


def test_an_outlying_channel_does_not_drown_the_others(tmp_path):
    torch.manual_seed(0)
    module, path, values = nn.Linear(128, 64), tmp_path / "model.onnx", torch.randn(40, 128)
    values[:, 0] *= 200
    module.weight.data[:, 0] /= 200
    export_module(module, {"input": values[:20]}, path, int8=True)
    expected = module(values[20:]).detach().numpy()
    assert np.abs(run(path, values[20:]) - expected).mean() < 0.1 * expected.std()
