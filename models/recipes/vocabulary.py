"""Cuts an encoder with XLM-R's vocabulary down to the pieces that English, Spanish and Italian need."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer

PIECES = 40_000
_OUR_LETTERS = re.compile(r"▁?[a-záéíóúàèìòùüñ]+", re.IGNORECASE)
_SYMBOL = re.compile(r"▁?[^\w▁]?|▁?[\x00-\u017f]")


def cut_vocabulary(encoder: str, texts: Iterable[str], out: Path) -> Path:
    """Keeps every symbol, then the pieces that the texts use most, then the likeliest others in our letters."""
    tokenizer_file = hf_hub_download(encoder, "tokenizer.json")
    tokenizer, stored = Tokenizer.from_file(tokenizer_file), json.loads(Path(tokenizer_file).read_bytes())
    tokenizer.no_padding()
    words, uses = Counter(word for text in texts for word in text.split()), Counter[int]()
    for encoding, count in zip(tokenizer.encode_batch_fast(list(words)), words.values(), strict=True):
        for piece in encoding.ids:
            uses[piece] += count
    pieces, special = stored["model"]["vocab"], {token["id"] for token in stored["added_tokens"]}

    def need(index: int) -> tuple[bool, int, bool, float]:
        piece, score = pieces[index]
        return (
            index in special or bool(_SYMBOL.fullmatch(piece)),
            uses[index],
            bool(_OUR_LETTERS.fullmatch(piece)),
            score,
        )

    kept = sorted(sorted(range(len(pieces)), key=need, reverse=True)[:PIECES])
    stored["model"]["vocab"] = [pieces[index] for index in kept]
    for token in stored["added_tokens"]:
        token["id"] = kept.index(token["id"])

    out.mkdir(parents=True, exist_ok=True)
    weights = load_file(hf_hub_download(encoder, "model.safetensors"))
    save_file({k: v[kept] if len(v) >= len(pieces) else v for k, v in weights.items()}, out / "model.safetensors")
    config = json.loads(Path(hf_hub_download(encoder, "config.json")).read_bytes()) | {"vocab_size": PIECES}
    roles = {"tokenizer_class": "PreTrainedTokenizerFast", "pad_token": "<pad>", "mask_token": "<mask>"}
    for name, content in (("tokenizer", stored), ("config", config), ("tokenizer_config", roles)):
        (out / f"{name}.json").write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
    return out
