"""`deadpan models import` serves a Hugging Face classifier's own answers, and runs nothing that came with it."""

import json
import string
from collections import Counter
from pathlib import Path

import onnx
import pytest
import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

TEXTS = ["Oh great, more rain", "a", "The soup was lovely and the staff were kind", "so very long " * 60]
SIZES = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 128}
IMPORT = ("models", "import", "original", "--route", "en", "--out", "bundle")


def save_classifier(kind="bert", labels=("non_irony", "irony"), head="AutoModelForSequenceClassification", **config):
    """A small model with random weights, large enough that its answers differ from text to text."""
    vocabulary = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", *(mark + c for mark in ("", "##") for c in string.printable[:36])]
    backend = Tokenizer(models.WordPiece({token: index for index, token in enumerate(vocabulary)}))
    backend.normalizer, backend.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    backend.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 0))
    backend.enable_padding(length=200)  # Published tokenizers often carry the padding that they were trained with.
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="[PAD]", unk_token="[UNK]")
    tokenizer.save_pretrained("original")
    torch.manual_seed(0)
    config |= {"vocab_size": len(vocabulary), "pad_token_id": 1, "id2label": dict(enumerate(labels))}
    config = transformers.AutoConfig.for_model(kind, initializer_range=0.15, **SIZES, **config)
    model = getattr(transformers, head).from_config(config).eval()
    model.save_pretrained("original")
    return model, tokenizer


def original_logits(model, tokenizer):
    with torch.no_grad():
        inputs = (tokenizer(text, truncation=True, max_length=128, return_tensors="pt") for text in TEXTS)
        return torch.cat([model(input_ids=given["input_ids"]).logits for given in inputs])


def served(command):
    Path("posts.jsonl").write_text("".join(json.dumps({"text": text, "lang": "en"}) + "\n" for text in TEXTS))
    return [json.loads(line) for line in command("score", "posts.jsonl", "--models", "bundle").out.splitlines()]


@pytest.mark.parametrize(
    ("kind", "config", "fused"),
    [
        ("bert", {}, 2),
        ("roberta", {}, 2),
        ("distilbert", {"hidden_dim": 128}, 2),
        ("albert", {"embedding_size": 64}, 2),
        ("bert", {"is_decoder": True}, 0),
        ("mpnet", {}, 0),
        ("gpt2", {}, 0),
    ],
)
def test_an_int8_bundle_answers_as_the_original_and_fuses_only_plain_attention(command, kind, config, fused):
    expected = original_logits(*save_classifier(kind, **config)).softmax(dim=1)[:, 1]
    finished = command(*IMPORT)
    assert finished.status == 0, finished.err
    assert [flag["irony"] for flag in served(command)] == pytest.approx(expected.tolist(), abs=0.04)
    operators = Counter(node.op_type for node in onnx.load("bundle/model.onnx").graph.node)
    assert operators["QAttention"] == fused
    assert operators["DynamicQuantizeMatMul"] >= 6


@pytest.mark.parametrize(
    ("labels", "config", "arguments", "chance"),
    [
        (("sarcasm", "none", "Irony"), {}, [], lambda logits: 1 - logits.softmax(dim=1)[:, 1]),
        (("a", "b", "c"), {}, ["--positive", "A"], lambda logits: logits.softmax(dim=1)[:, 0]),
        ("ab", {"problem_type": "multi_label_classification"}, ["--positive", "1"], lambda x: x.sigmoid()[:, 1]),
        (("LABEL_0",), {}, [], lambda logits: logits.sigmoid()[:, 0]),
    ],
)
def test_irony_is_the_probability_of_the_positive_labels(command, labels, config, arguments, chance):
    expected = chance(original_logits(*save_classifier(labels=labels, **config)))
    assert command(*IMPORT, "--no-int8", *arguments).status == 0
    assert [flag["irony"] for flag in served(command)] == pytest.approx(expected.tolist(), abs=2e-4)


def test_however_sure_it_is_an_import_inverts_nothing_and_names_no_local_path(command, tmp_path):
    model, _ = save_classifier()
    model.classifier.bias.data[1] = 30
    model.save_pretrained("original")
    assert command("models", "import", tmp_path / "original", "--route", "en", "--out", "bundle").status == 0
    assert {(flag["irony"], flag["action"]) for flag in served(command)} == {(1.0, "discount")}
    for file in Path("bundle").iterdir():
        assert not any(path.encode() in file.read_bytes() for path in (str(tmp_path), "site-packages", ".py"))


def pickled():
    model, _ = save_classifier()
    Path("original/model.safetensors").unlink()
    torch.save(model.state_dict(), "original/pytorch_model.bin")


def with_its_own_code():
    save_classifier()
    config = json.loads(Path("original/config.json").read_text())
    config |= {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    Path("original/config.json").write_text(json.dumps(config))
    Path("original/own.py").write_text("open('ran', 'w')")


def without_a_tokenizer():
    save_classifier()
    for file in Path("original").glob("tokenizer*"):
        file.unlink()


@pytest.mark.parametrize(
    ("make", "arguments", "cause"),
    [
        (pickled, [], "safetensors"),
        (with_its_own_code, [], "own code"),
        (without_a_tokenizer, [], "tokenizer"),
        (lambda: save_classifier(head="AutoModel"), [], "not a trained text classifier"),
        (lambda: save_classifier(labels=("sad", "glad")), [], "--positive: 0 'sad', 1 'glad'"),
        (save_classifier, ["--positive", "wit"], "no label 'wit'"),
        (save_classifier, ["--positive", "0,1"], "every label"),
    ],
)
def test_a_refused_import_leaves_nothing_behind(command, make, arguments, cause):
    make()
    assert cause in command(*IMPORT, *arguments).refusal
    assert [path.name for path in Path().iterdir()] == ["original"]


def test_a_graph_that_strays_from_the_original_is_refused(command, monkeypatch):
    save_classifier()
    monkeypatch.setattr("deadpan.training.graphs.quantise.WEIGHT_LIMIT", 1)
    assert "strays" in command(*IMPORT).refusal
    assert not Path("bundle").exists()
