"""What the systems make of texts, lexicons and word vectors."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from transformers import BertConfig, BertModel, BertTokenizer

from deadpan.classify.encodings.characters import ALPHABET, PROPERTIES, flag_vectors
from deadpan.classify.encodings.scomodi import Features, Text
from deadpan.errors import DeadpanError
from deadpan.training.papers.scomodi_ablation import Ablation
from deadpan.training.papers.scomodi_lexicons import read_abusive, read_affect, read_emotions
from deadpan.training.papers.word_vectors import word_vectors
from deadpan.training.settings import FitSettings


def spelled(text, having=None):
    vectors = flag_vectors([text])[0]
    rows = vectors[:, len(ALPHABET) + PROPERTIES.index(having)] == 1 if having else vectors.any(axis=1)
    return "".join(ALPHABET[vector.argmax()] for vector in vectors[rows])


def test_characters_are_flagged_and_emoji_spelled_by_name():
    text = " Però 漢 2 😂👍🏽"
    assert spelled(text) == "pero 2 face_with_tears_of_joythumbs_up_sign"
    assert [spelled(text, flag) for flag in ("upper case", "accented", "digit")] == ["p", "o", "2"]
    assert spelled(text, "starts an emoji's name") == "ft"
    assert spelled(text, "in an emoji's name") == "face_with_tears_of_joythumbs_up_sign"
    assert spelled("a" * 140 + "b") == "a" * 140


@given(st.text(max_size=200))
@settings(derandomize=True, deadline=None, max_examples=200)
def test_any_text_is_140_vectors_of_68_flags_padded_on_the_left(text):
    (vectors,) = flag_vectors([text])
    assert vectors.shape == (140, 68)
    known = vectors[:, :62].sum(axis=1).tolist()
    assert set(known) <= {0, 1}
    assert known == sorted(known)


def test_words_are_stemmed_and_marks_counted():
    text = Text.of("¡Qué «buenas» tarifas... 100% hispano-cubanas! ¿No?")
    assert text.stems == ["que", "buen", "tarif", "hispano-cuban", "no"]
    assert Features(["stylistic"], {}).of([text]).tolist() == [[2, 1, 2, 2]]


def test_ablation_drops_noise_and_keeps_the_signal():
    random = np.random.default_rng(0)
    ironic = np.arange(100) % 2 == 0
    columns = {"signal": 5.0 * ironic[:, None], "noise": random.normal(0, 20, (100, 5))}
    ablation = Ablation(None, lambda fitted: columns, ironic, seed=0)
    assert ablation.eliminate(("signal", "noise"), [("signal",), ("noise",)]) == ("signal",)


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / "words.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.mark.parametrize(
    "content",
    [
        "odiar\t0.9\tEnojo\r\ntemer\t0.5\tMiedo\r\n",
        "\ufeffMi léxico\n\nPalabra;PFA;Categoría\nODIAR;0,9;ENOJO\n\ntemer;0,5;miedo\n",
        "odiar\tenojo\t1\nodiar\tmiedo\t0\ntemer\tenojo\t0\ntemer\tmiedo\t1\n",
    ],
)
def test_emotion_lexicons_count_inflected_words(content, file):
    names, table = read_emotions([file(content)])
    assert names == ["enojo", "miedo"]
    assert Features(["emotions"], {"emotions": table}).of([Text.of("Odiamos, odiaban y temen")]).tolist() == [[2, 1]]


@pytest.mark.parametrize(
    "content",
    [
        "idiota\npedazo de animal\n",
        "id\tlemma\tlevel\n1\tidiota\tconservative\n2\tpedazo de animal\t\n3\tde\tinclusive\n",
    ],
)
def test_abusive_lists_count_words_and_phrases(content, file):
    features = Features(["abusive"], {"abusive": read_abusive([file(content)])})
    assert features.of([Text.of("Idiotas, pedazos de animales"), Text.of("un animal")]).tolist() == [[2], [0]]


def test_affect_is_the_mean_rating_less_the_dictionary_mean(file):
    table = read_affect(file("Imagery;Word;Pleasantness\n1;tardar_V;1\n2,0;fiesta_N;3\n"))
    features = Features(["affect"], {"affect": table})
    assert features.of([Text.of("fiestas y fiesta"), Text.of("nada")]).tolist() == [[1, 0.5], [0, 0]]


def vectors_of(path):
    return word_vectors(["tren"], FitSettings(word_vectors=path))


@pytest.mark.parametrize("content", ["2 2\ntren 1 2 \nTren 3 4 \n", "\ufeffTren\t1\t2\r\n\r\nradio 3 4\r\n"])
def test_word_vectors_with_or_without_a_header(content, file):
    assert {word: vector.tolist() for word, vector in vectors_of(file(content)).items()} == {"tren": [1, 2]}


def test_an_encoder_stands_in_for_word_vectors(tmp_path):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "tren", "##es"]
    sizes = {"hidden_size": 4, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 4}
    encoder = BertModel(BertConfig(vocab_size=len(pieces), **sizes))
    encoder.save_pretrained(tmp_path)
    BertTokenizer(vocab={piece: place for place, piece in enumerate(pieces)}).save_pretrained(tmp_path)
    table = encoder.get_input_embeddings().weight.detach().numpy()
    vectors = word_vectors(["tren", "trenes"], FitSettings(encoder=str(tmp_path)))
    assert vectors["tren"] == pytest.approx(table[5])
    assert vectors["trenes"] == pytest.approx(table[5:].mean(axis=0))


@pytest.mark.parametrize(
    ("read", "content", "cause"),
    [
        (lambda path: read_emotions([path]), "odiar\t0.9\tEnojo\ntemer\tMiedo\n", "row 2: expected a word"),
        (lambda path: read_emotions([path]), "odiar\tn/a\tEnojo\nrabia\t1\tEnojo\n", "row 1: expected a word"),
        (lambda path: read_emotions([path]), "", "no words"),
        (lambda path: read_abusive([path]), "idiota,1\n", "row 1: expected one word a line"),
        (lambda path: read_abusive([path]), "estúpido\n".encode("cp1252"), "save the file as UTF-8$"),
        (read_affect, "word,valence\ntren,1\n", "row 1: expected a header"),
        (read_affect, "word,pleasantness,imagery\ntren,1,high\n", "row 2: the imagery 'high' is not a number"),
        (read_affect, "word,pleasantness,imagery\ntren,1\n", "row 2: 2 cells"),
        (vectors_of, "radio 1 2\ntren 1\n", "line 2: expected 2 finite numbers"),
        (vectors_of, "tren 1 two\n", "line 1: a value is not a number"),
        (vectors_of, "train 1 2\n", "none of the training texts' words"),
        (vectors_of, b"\x1f\x8b\x08\x00", "uncompressed"),
    ],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(read, content, cause, file):
    with pytest.raises(DeadpanError, match=rf"words\.txt.*{cause}"):
        read(file(content))
