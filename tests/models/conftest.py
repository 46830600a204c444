import itertools
import json
import random

import pytest

from commands import command
from deadpan.cli.main import main

__all__ = ["command"]

THINGS = ("der Zug", "die Post", "das Netz", "der Bus", "die App", "das Amt", "der Aufzug", "die Heizung")
TIMES = ("heute", "morgen", "am Montag", "im März", "jeden Abend", "um neun", "im Winter", "seit Tagen")
SINCERE = ("läuft pünktlich", "wird erneuert", "ist gut gelungen", "bekommt Lob", "hat geöffnet", "ändert die Zeiten")
IRONIC = ("streikt, na wunderbar", "fällt aus, welch ein Glück", "hängt, ganz großes Kino")


@pytest.fixture(scope="session")
def german():
    """A made-up corpus in a language that no shipped bundle serves."""
    rows = [
        {"text": f"{thing} {time} {ending}", "irony": int(ending in IRONIC)}
        for thing, time, ending in itertools.product(THINGS, TIMES, SINCERE + IRONIC)
    ]
    return random.Random(0).sample(rows, 400)


@pytest.fixture(scope="session")
def jsonl(tmp_path_factory):
    def write(rows):
        path = tmp_path_factory.mktemp("rows") / "rows.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    return write


@pytest.fixture(scope="session")
def german_bundle(german, jsonl, tmp_path_factory):
    out = tmp_path_factory.mktemp("bundles") / "de"
    assert main(["train", str(jsonl(german)), "--route", "DE", "--out", str(out)]) == 0
    return out


@pytest.fixture(scope="session")
def encoder(german, tmp_path_factory):
    """A tiny untrained encoder, saved as the hub's are."""
    import tokenizers
    import transformers

    words = sorted({word for row in german for word in row["text"].replace(",", " ,").split()})
    vocabulary = {word: index for index, word in enumerate(["<pad>", "<unk>", "<s>", "</s>", *words])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.post_processor = tokenizers.processors.RobertaProcessing(("</s>", 3), ("<s>", 2))
    folder = tmp_path_factory.mktemp("encoder")
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>").save_pretrained(folder)
    transformers.set_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(vocabulary), **sizes)).save_pretrained(folder)
    return folder
