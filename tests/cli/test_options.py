import json

import pytest

SCORE = ("score", "--text", "Grazie mille", "--config", "deadpan.toml")


def profile(finished):
    return json.loads(finished.out)["model"].partition("@")[0]


def test_arguments_beat_variables_which_beat_the_commands_table_then_the_file(command, tmp_path, monkeypatch):
    config = tmp_path / "deadpan.toml"
    config.write_text('profile = "fast"\ndead-letter = "only the worker reads this"\n')
    assert profile(command(*SCORE)) == "it/fast"
    config.write_text('profile = "fast"\n[score]\nprofile = "accurate"\n[models]\n')
    assert profile(command(*SCORE)) == "it/accurate"
    monkeypatch.setenv("DEADPAN_PROFILE", "fast")
    assert profile(command(*SCORE)) == "it/fast"
    assert profile(command(*SCORE, "--profile", "accurate")) == "it/accurate"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('profil = "fast"', "no command has an option named 'profil'"),
        ('profile = "quick"', "--profile: Input should be 'fast' or 'accurate'"),
        ('[score]\nprofil = "fast"', "--profil"),
        ("profile = ", "cannot read the config file"),
    ],
)
def test_a_wrong_setting_is_one_line(command, tmp_path, content, cause):
    (tmp_path / "deadpan.toml").write_text(content)
    assert cause in command(*SCORE).refusal


@pytest.mark.parametrize("name", ["check", "replay"])
def test_commands_that_act_for_the_worker_read_its_table(command, tmp_path, name):
    (tmp_path / "deadpan.toml").write_text('[run]\nsasl-mechanism = "telepathy"')
    assert "--sasl-mechanism" in command(name, "--config", "deadpan.toml").refusal
