"""Everything that the shipped weights may learn from, with its credit and the terms that its makers state."""

from collections.abc import Iterable

from deadpan.classify.manifest import Source

_NONE = "none stated"


def _open(name: str, terms: str) -> Source:
    return Source(name=name, terms=terms, commercial=True)


def _closed(name: str, terms: str = _NONE) -> Source:
    return Source(name=name, terms=terms, commercial=False)


_IROSVA = _closed("IroSvA 2019 (Ortega-Bueno et al.)")
_MULTIPICO = _open("MultiPICo (Casola et al.)", "CC BY 4.0")
_TWEETEVAL = _closed("TweetEval (Barbieri et al.)", "each task's own")
_TUTORIAL = _open("Mexican news and emoji tweets (sadit/TextClassificationTutorial)", "repository under Apache-2.0")
_UNIBA = _open("Tweets about Italian public bodies (Collab group, University of Bari)", "MIT")

CORPORA = {
    "en-airlines": _closed("Twitter US Airline Sentiment (CrowdFlower)", "CC BY-NC-SA 4.0"),
    "en-besstie": _closed("BESSTIE (Srirag et al.)"),
    "en-csc": _open("Conversational Sarcasm Corpus (Jang et al.)", "MIT"),
    "en-dynasent": _open("DynaSent (Potts et al.)", "CC BY 4.0"),
    "en-figlang": _closed("FigLang 2020 Reddit (Ghosh et al.)"),
    "en-ghosh": _closed("Sarcasm tweets (Ghosh and Veale)", "repository under LGPL-3.0"),
    "en-goemotions": _open("GoEmotions (Demszky et al.)", "CC BY 4.0"),
    "en-iac": _closed("Sarcasm Corpus V2 (Oraby et al.)"),
    "en-isarcasm": _open("iSarcasmEval (Abu Farha et al.)", "MIT"),
    "en-multipico": _MULTIPICO,
    "en-ptacek": _closed("English sarcasm tweets (Ptáček et al.)", "CC BY-NC-SA"),
    "en-sarc": _closed("SARC (Khodak et al.)"),
    "en-sentiment": _TWEETEVAL,
    "en-support-tweets": _closed(
        "Customer Support on Twitter (Thought Vector), and complaints (Preoţiuc-Pietro et al.)", "non-commercial"
    ),
    "en-tweets": _TWEETEVAL,
    "en-vader-tweets": _open("VADER's ground truth (Hutto and Gilbert)", "repository under MIT"),
    "es-CU-comments": _closed("Cubadebate comments (oleksis/cubadebate)"),
    "es-CU-irosva": _IROSVA,
    "es-ES-irosva": _IROSVA,
    "es-ES-tweets": _closed("Spanish tweets (SemEval-2018 task 2)"),
    "es-MX-banamex": _closed("Tweets about a Mexican bank (arojasmor/data-science-projects)"),
    "es-MX-irosva": _IROSVA,
    "es-MX-news-tweets": _TUTORIAL,
    "es-airlines": _closed("Spanish airline tweets (jsantalo/happybirds)"),
    "es-emoevent": _closed("EmoEvent (Plaza-del-Arco et al.)"),
    "es-emoji-tweets": _TUTORIAL,
    "es-hotels": _closed("Reviews of Cuban hotels (Toledano-López)"),
    "es-multipico": _MULTIPICO,
    "it-absita": _closed("ABSITA (Basile et al.)", "CC BY-NC-SA 3.0 IT"),
    "it-inail": _UNIBA,
    "it-ironita": _closed("IronITA 2018 (Cignarella et al.)", "CC BY-NC-SA 4.0"),
    "it-multiemotions": _closed("MultiEmotions-It (Sprugnoli)", "CC BY-NC-SA 4.0"),
    "it-multipico": _MULTIPICO,
    "it-sanremo": _closed("Sanremo 2025 tweets (enricoferraiolo/Sanremo-Forecasting)"),
    "it-sentipolc": _closed("SENTIPOLC 2016 (Barbieri et al.)", "CC BY-NC-SA 3.0 IT"),
    "it-uniba-pa": _UNIBA,
    "other-multipico": _MULTIPICO,
    "tweetlid": _closed("TweetLID 2014 (Zubiaga et al.)"),
    "twituser": _closed("TwitUser (Lui and Baldwin)"),
}

MODEL_LABELS = _open("deadpan's model labels", "the project's own")
ENCODER = _open("paraphrase-multilingual-MiniLM-L12-v2 (Sentence Transformers)", "Apache-2.0")
ENGLISH_ENCODER = _open("e5-small-v2 (Wang et al.)", "MIT")
FIRST_RELEASE = [
    _closed("the weights of deadpan 0.1, taught by RoBERTa and XLM-RoBERTa large (Meta)", "those of the data listed"),
    *(CORPORA[name] for name in ("en-sarc", "en-isarcasm", "en-figlang", "en-iac", "en-besstie", "en-ptacek")),
    *(CORPORA[name] for name in ("en-ghosh", "en-tweets", "en-multipico", "es-ES-irosva", "es-ES-tweets")),
    *(CORPORA[name] for name in ("es-emoji-tweets", "es-CU-comments", "it-ironita", "it-sentipolc")),
    *(CORPORA[name] for name in ("tweetlid", "twituser")),
]


def sources_of(corpora: Iterable[str]) -> list[Source]:
    return [CORPORA[name] for name in sorted(set(corpora))]
