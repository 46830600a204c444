"""A Hugging Face text classifier to a bundle."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer

from deadpan.classify.bundle import GRAPH, new_bundle, seal
from deadpan.classify.graph import Graph
from deadpan.classify.manifest import Calibration, GraphSpec, Manifest, RouteSpec, Stage, Thresholds
from deadpan.classify.verdicts import probability
from deadpan.errors import DeadpanError, first_line
from deadpan.training.graphs.export import export_module
from deadpan.training.terms import pretrained_source
from deadpan.tuning.card import literal, write_card
from deadpan.tuning.thresholds import NEVER

TOKENIZER = "tokenizer.json"
MAX_TOKENS = 128
TOLERANCE = 0.05

# Nothing is known of how the model treats sincere praise, and models trained on benchmarks flag up to half of it.
# So it discounts only what it is all but sure of, and no logit reaches `invert`.
UNCALIBRATED = Thresholds(balanced=0.5, cautious=0.99, invert=NEVER, discount=4.6, halve=4.6, invert_weight=-0.8)

_TRIALS = (
    "Oh wonderful, the train is late again, and of course it has started to rain. Exactly what I wanted on a Monday!",
    "The soup was lovely and the staff were kind. We will be back.",
    "The council meets on Thursday at 7 pm.",
    "I guess it could have been worse",
    "Nothing says quality like a handle that comes off in your hand 🙃",
    "wow",
    "Qué maravilla, otra vez sin agua en todo el barrio.",
    "Gracias a todos por venir, fue una noche preciosa.",
    "Che bello, tre ore in coda alla posta!",
    "Complimenti davvero, un lavoro fatto con cura.",
    "Is this the update that was supposed to fix it? #blessed",
    " ".join(f"On day {day} the parcel had still not come, which was a delight." for day in range(1, 15)),
)
_IRONIC_NAME = re.compile(r"(is.?)?(iron(y|ic|ic[oa]|[ií]a)|sarcas(m|mo|tic|tic[oa]))", re.IGNORECASE)


class _IronyLogit(torch.nn.Module):
    """The log-odds of the positive labels."""

    def __init__(self, model: Any, positive: Sequence[int]) -> None:
        super().__init__()
        self.model = model
        self._positive = list(positive)
        independent = model.config.num_labels == 1 or model.config.problem_type == "multi_label_classification"
        self._others = [] if independent else [i for i in range(model.config.num_labels) if i not in positive]

    def forward(self, input_ids: torch.Tensor) -> torch.Tensor:
        return self.log_odds(self.model(input_ids=input_ids).logits)

    def log_odds(self, logits: torch.Tensor) -> torch.Tensor:
        chosen = logits[:, self._positive].logsumexp(dim=1, keepdim=True)
        return chosen - logits[:, self._others].logsumexp(dim=1, keepdim=True) if self._others else chosen


def import_classifier(
    source: str, routes: Sequence[str], out: Path, positive: Sequence[str], int8: bool, commercial: bool
) -> str:
    """Write the bundle, and return its card."""
    with new_bundle(out) as folder:
        model, tokenizer = _load(source)
        labels = {int(index): str(name) for index, name in model.config.id2label.items()}
        chosen = _positive_labels(labels, positive)
        module = _IronyLogit(model, chosen)
        # Two positions are spare because RoBERTa's start at 2.
        longest = min(MAX_TOKENS, tokenizer.model_max_length, getattr(model.config, "max_position_embeddings", 512) - 2)
        served = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        served.no_padding()
        served.enable_truncation(longest)
        served.save(str(folder / TOKENIZER), pretty=False)
        spec = GraphSpec(encoding="tokens", encoding_options={"tokenizer": TOKENIZER}, outputs=("irony",))
        try:
            with torch.no_grad():
                inputs = (tokenizer(text, truncation=True, max_length=longest, return_tensors="pt") for text in _TRIALS)
                original = torch.cat([module.log_odds(model(**given).logits) for given in inputs]).double().numpy()
            export_module(module, {"input_ids": torch.tensor([served.encode(_TRIALS[0]).ids])}, folder / GRAPH, int8)
            exported = Graph(folder / GRAPH, spec).logits(_TRIALS).astype(np.float64)
        except (DeadpanError, OSError):
            raise
        except Exception as error:  # torch and onnxruntime share no narrower base class.
            raise DeadpanError(f"{source} cannot be exported to ONNX: {first_line(error)}") from None
        gap = float(np.abs(probability(exported) - probability(original)).mean())
        if not gap <= TOLERANCE:
            way_out = "; --no-int8 keeps it in float" if int8 else ""
            raise DeadpanError(f"the graph strays from {source} by {gap:.3f}, so no bundle was written{way_out}")
        # A classifier's licence does not tell what it was trained on, so only the user can vouch for it.
        terms = pretrained_source(source).model_copy(update={"commercial": commercial})
        stage = Stage(graph=GRAPH, heads={"irony": Calibration(output="irony")})
        route = RouteSpec(stages=(stage,), thresholds=UNCALIBRATED, base_rate=0.5)
        manifest = Manifest(
            profile="accurate",
            architecture="imported",
            sources=(terms,),
            graphs={GRAPH: spec},
            routes=dict.fromkeys(routes, route),
        )
        notes = _notes(source, [labels[index] for index in chosen], longest, int8, gap)
        card = write_card(out.name, manifest, {}, notes)
        seal(folder, manifest, card)
    return card


def _load(source: str) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
            source, trust_remote_code=False, use_safetensors=True, dtype=torch.float32, output_loading_info=True
        )
        tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except Exception as error:  # transformers, safetensors and the hub's client each have their own.
        raise DeadpanError(
            f"cannot load {source} ({first_line(error)}); name a text classifier with safetensors weights, "
            "as pickled weights and a repository's own code are never run"
        ) from None
    if loading["missing_keys"]:
        raise DeadpanError(
            f"{source} is not a trained text classifier: it has no weights for {min(loading['missing_keys'])}; "
            "to fine-tune an encoder, use `deadpan train --architecture transformer --encoder`"
        )
    # Given a folder with no vocabulary, transformers makes a tokenizer of special tokens alone.
    if not hasattr(tokenizer, "backend_tokenizer") or len(tokenizer) <= len(tokenizer.all_special_ids):
        raise DeadpanError(f"{source} has no tokenizer that runs without Python code; add its tokenizer.json")
    return model.eval(), tokenizer


def _positive_labels(labels: Mapping[int, str], wanted: Sequence[str]) -> list[int]:
    listing = ", ".join(f"{index} {name!r}" for index, name in labels.items())
    if not wanted:
        unnamed = [max(labels)] if len(labels) == 1 or list(labels.values()) == ["LABEL_0", "LABEL_1"] else []
        chosen = [index for index, name in labels.items() if _IRONIC_NAME.fullmatch(name)] or unnamed
        if not chosen:
            raise DeadpanError(f"which label means ironic? Give its name or number with --positive: {listing}")
    else:
        known = {str(index): index for index in labels} | {name.casefold(): index for index, name in labels.items()}
        if unknown := [name for name in wanted if name.casefold() not in known]:
            raise DeadpanError(f"the model has no label {unknown[0]!r}; choose --positive among {listing}")
        chosen = sorted({known[name.casefold()] for name in wanted})
    if len(chosen) == len(labels) > 1:
        raise DeadpanError(f"every label would mean ironic; choose fewer with --positive among {listing}")
    return chosen


def _notes(source: str, positive: Sequence[str], longest: int, int8: bool, gap: float) -> list[str]:
    name = literal(Path(source).resolve().name if Path(source).is_dir() else source)
    return [
        "## Data",
        f"Imported from {name}, whose own card gives its data, scores and licence. "
        f"Irony is the probability of {' or '.join(map(literal, positive))}. It reads the first {longest} tokens.",
        f"On {len(_TRIALS)} trial posts, the {'int8' if int8 else 'float'} graph's probabilities differ from the "
        f"original's by {gap:.4f} on average.",
        "## Thresholds",
        f"As imported it is not calibrated: it discounts from a probability of {UNCALIBRATED.cautious}, and inverts "
        "only posts that their authors mark as ironic. `deadpan calibrate` fits it to a sample of your feed.",
    ]
