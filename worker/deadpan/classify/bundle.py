"""Bundles on disk: finding, verifying, loading and saving them."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from deadpan.classify.graph import Graph
from deadpan.classify.manifest import FORMAT_VERSION, Manifest
from deadpan.errors import DeadpanError
from deadpan.settings import describe

MANIFEST = "manifest.json"
CARD = "card.md"
GRAPH = "model.onnx"
"""A bundle's own graph. A cascade also holds copies of other bundles', under other names."""

_PACKAGE = Path(__file__).parents[1]
SHIPPED = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parents[1] / "models"
"""Inside the package in a wheel, and beside it in a checkout."""


def shipped(commercial: bool) -> Path:
    """The folder of one of the two sets of shipped bundles."""
    return SHIPPED / "commercial" if commercial else SHIPPED


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest
    version: str
    """Changes with any weight or threshold."""
    _graphs: dict[str, Graph] = field(default_factory=dict, repr=False)

    @classmethod
    def describe(cls, folder: Path) -> Self:
        """Read the manifest alone. Graphs are verified and loaded when first asked for."""
        try:
            written = (folder / MANIFEST).read_bytes()
            manifest = Manifest.model_validate_json(written)
        except OSError as error:
            raise DeadpanError(f"{folder} is not a bundle: cannot read {MANIFEST} ({error.strerror})") from None
        except ValidationError as error:
            if any(problem["loc"] == ("format_version",) for problem in error.errors()):
                raise DeadpanError(f"bundle {folder} is newer than format {FORMAT_VERSION}; upgrade deadpan") from None
            raise _damaged(folder, f"{MANIFEST}: {describe(error)}") from None
        return cls(folder, manifest, hashlib.sha256(written).hexdigest()[:7])

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read a bundle and prove that all of it works."""
        bundle = cls.describe(folder)
        for name in bundle.manifest.graphs:
            bundle.graph(name)
        return bundle

    def graph(self, name: str) -> Graph:
        if name not in self._graphs:
            if not self._graphs:
                self._verify()
            spec = self.manifest.graphs[name]
            try:
                graph = Graph(self.path(name), spec)
                columns = graph.logits(["a trial post"]).shape[1]
            except Exception as error:  # onnxruntime and tokenizers share no narrower base class.
                raise _damaged(self.folder, f"{name} does not run ({' '.join(str(error).split())})") from None
            if columns != len(spec.outputs):
                raise _damaged(self.folder, f"{name} has {columns} outputs, not {len(spec.outputs)}")
            self._graphs[name] = graph
        return self._graphs[name]

    def path(self, name: str) -> Path:
        """The wheel carries each graph once: there `a.onnx` is the graph of bundle `a`, and `a.b.onnx` of `a/b`."""
        own = self.folder / name
        borrowed = self.folder.parent.joinpath(*own.stem.split("."), GRAPH)
        return borrowed if self.folder.is_relative_to(SHIPPED) and not own.exists() and borrowed.exists() else own

    def require_commercial(self) -> None:
        for source in self.manifest.sources:
            if not source.commercial:
                raise DeadpanError(
                    f"--commercial refuses bundle {self.folder}: it learned from {source.name} "
                    f"(terms: {source.terms}); make one with `deadpan train --commercial`"
                )

    def _verify(self) -> None:
        for name in sorted({*self.manifest.graphs, *self.manifest.checksums}):
            if not self.path(name).is_file():
                raise _damaged(self.folder, f"{name} is missing")
            if _checksum(self.path(name)) != self.manifest.checksums.get(name):
                raise _damaged(self.folder, f"{name} does not match its checksum")


def name_bundle(name: Path, commercial: bool = False) -> Bundle:
    """The bundle in a folder, or else the shipped one of that name."""
    ours = shipped(commercial) / name
    bundle = Bundle.describe(ours if not name.exists() and ours.is_dir() else name)
    if commercial:
        bundle.require_commercial()
    return bundle


def find_bundles(folder: Path) -> list[Bundle]:
    """The bundles in a folder, or the one that it is. An empty folder has none."""
    if not folder.is_dir():
        raise DeadpanError(f"{folder} is not a folder; name a bundle, or a folder of bundles")
    if _holds_part_of_a_bundle(folder):
        return [Bundle.describe(folder)]
    # A freshly formatted volume has a lost+found, and a Kubernetes volume has hidden folders.
    entries = [path for path in sorted(folder.iterdir()) if path.name[0] != "." and path.name != "lost+found"]
    # A bundle that is half copied, or not yet begun, is reported. Otherwise ours would quietly take its routes.
    bundles = [
        Bundle.describe(path)
        for path in entries
        if path.is_dir() and (_holds_part_of_a_bundle(path) or not any(path.glob("[!.]*")))
    ]
    if entries and not bundles:
        raise DeadpanError(f"{folder} holds no bundle (a folder with a {MANIFEST}); make one with `deadpan train`")
    return bundles


def _holds_part_of_a_bundle(folder: Path) -> bool:
    return any(any(folder.glob(f"{name}*")) for name in (MANIFEST, CARD, "*.onnx", "tokenizer*.json"))


@contextmanager
def new_bundle(destination: Path) -> Iterator[Path]:
    """A hidden folder to fill and `seal`. It takes the destination's place only if it then loads."""
    destination = destination.resolve()
    if destination.exists() and (strangers := {path.name for path in destination.iterdir()} - _own_files(destination)):
        raise DeadpanError(f"{destination} holds {min(strangers)}, which is not part of a bundle; name another folder")
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{destination.name}-", dir=destination.parent) as scratch:
        draft, replaced = Path(scratch, "draft"), Path(scratch, "replaced")
        draft.mkdir()
        yield draft
        Bundle.load(draft)
        if destination.exists():
            destination.rename(replaced)
        try:
            draft.rename(destination)
        except BaseException:
            if replaced.exists():
                replaced.rename(destination)
            raise


def seal(folder: Path, manifest: Manifest, card: str) -> None:
    """Write the card, and the manifest with the checksum of every other file in the folder."""
    checksums = {path.name: _checksum(path) for path in sorted(folder.iterdir()) if path.name not in (MANIFEST, CARD)}
    sealed = manifest.model_copy(update={"checksums": checksums})
    (folder / MANIFEST).write_text(sealed.model_dump_json(indent=2) + "\n", encoding="utf-8")
    (folder / CARD).write_text(card, encoding="utf-8")


def copy_files(bundle: Bundle, folder: Path) -> None:
    """Copy all that serving reads, but the manifest."""
    for name in bundle.manifest.checksums:
        shutil.copyfile(bundle.path(name), folder / name)


def _own_files(folder: Path) -> set[str]:
    """The files that replacing a bundle may delete."""
    try:
        return {MANIFEST, CARD, *Bundle.describe(folder).manifest.checksums}
    except DeadpanError:
        return set()


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _damaged(folder: Path, cause: str) -> DeadpanError:
    return DeadpanError(f"bundle {folder} is damaged: {cause}; copy or train it again")
