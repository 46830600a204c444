"""deadpan as a user gets it: installed outside the checkout, with no extras, and then cut off from the network."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
# A new network namespace has only a loopback device, which starts out down.
OFFLINE = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "offline"]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    if not shutil.which("unshare") or subprocess.run([*OFFLINE, "true"], capture_output=True).returncode:
        pytest.skip("cutting off the network needs Linux's unshare and ip, and leave to make a namespace")
    folder = tmp_path_factory.mktemp("elsewhere")
    run(sys.executable, "-m", "venv", "--without-pip", folder, cwd=folder)
    yield folder
    shutil.rmtree(folder)


def wheel(folder):
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT, cwd=folder)
    (built,) = folder.glob("deadpan-*.whl")
    assert built.stat().st_size < 100e6  # What PyPI takes.
    return built


def git_url(_):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_score_and_demo_work_offline_and_without_torch(source, venv, tmp_path):
    python, deadpan = venv / "bin/python", venv / "bin/deadpan"
    pip = [sys.executable, "-m", "pip", "--python", python]
    run(*pip, "uninstall", "--yes", "deadpan", cwd=tmp_path)  # The second source reuses the first's dependencies.
    run(*pip, "install", "--no-compile", source(tmp_path), cwd=tmp_path)

    probe = (
        "import importlib.util as i; print(i.find_spec('deadpan').origin, i.find_spec('torch'), i.find_spec('tests'))"
    )
    origin, *others = run(python, "-I", "-c", probe, cwd=tmp_path).split()
    assert Path(origin).is_relative_to(venv) and others == ["None", "None"]

    flag = json.loads(run(*OFFLINE, deadpan, "score", "--text", "What a wonderful way to lose a day /s", cwd=tmp_path))
    assert (flag["status"], flag["lang"], flag["action"]) == ("scored", "en", "invert")
    shown = run(*OFFLINE, deadpan, "demo", cwd=tmp_path)
    assert "es-CU" in shown and "invert" in shown
