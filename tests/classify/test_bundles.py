import hashlib
import json
import shutil

import pytest

from deadpan import DeadpanError, Detector
from deadpan.classify.encodings.ngrams import Ngrams


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "model.onnx").write_bytes(b"cut"), "model.onnx does not match its checksum"),
        (lambda folder: (folder / "model.onnx").unlink(), "model.onnx is missing"),
        (lambda folder: (folder / "manifest.json").unlink(), "cannot read manifest.json"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "Invalid JSON"),
        (lambda folder: edit_manifest(folder, lambda m: m.update(format_version=3)), "upgrade deadpan"),
        (lambda folder: edit_manifest(folder, lambda m: m["checksums"].update({"../x": ""})), "checksums"),
        (lambda folder: edit_manifest(folder, lambda m: m["graphs"]["model.onnx"].update(outputs=["a"])), "output"),
        (lambda folder: shutil.copytree(folder, folder.with_name("twin")), "both serve de"),
    ],
)
def test_a_damaged_bundle_is_refused_in_one_line(german_bundle, tmp_path, damage, cause):
    damage(shutil.copytree(german_bundle, tmp_path / "de"))
    with pytest.raises(DeadpanError, match=cause) as raised:
        Detector("fast", models=tmp_path)
    assert "\n" not in str(raised.value)


def test_the_hashing_that_stored_bundles_rely_on_never_changes():
    [inputs] = Ngrams(19).encode(["GREAT, ¿Él llegó? così 🙃🙃 #1", "ok"], [None, None])
    listed = json.dumps({name: values.tolist() for name, values in inputs.items()})
    assert hashlib.sha256(listed.encode()).hexdigest()[:16] == "6c4a81ebb89d61cb"
