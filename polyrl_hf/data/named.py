"""Data sets that can be asked for by name. Each is pinned to a commit and checked against its git blob hash."""

import hashlib
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import atomic

HOST = "https://raw.githubusercontent.com"
BUILT_IN = "builtin"

_YANG = "jsunn-y/PolymerGasMembraneML/30981d71e1e3f12a057e009cd79f119bc659c7f5/datasets"


@dataclass(frozen=True)
class NamedSet:
    """`path` is owner/repository/commit/file on GitHub. A sample of the set is balanced over the column `classes`."""

    path: str
    blob: str
    credit: str
    classes: str = ""


NAMED_SETS = {
    BUILT_IN: NamedSet("", "", "Membrane Society of Australasia's database, with structures by Xu et al. (POINT2)"),
    "dataset_a": NamedSet(
        f"{_YANG}/datasetA_imputed_all.csv", "05c07ebf8c5a34f723e24bc55ad8f84bd6a1862d", "Yang et al. 2022"
    ),
    "dataset_b": NamedSet(f"{_YANG}/datasetB.csv", "272f56c9e4866b1442ae13679ce7d2d0b12827dd", "Yang et al. 2022"),
    "dataset_d": NamedSet(f"{_YANG}/datasetD.csv", "89738e15fd40c27969177b618d51d1b0472397ee", "Yang et al. 2022"),
    "smipoly": NamedSet(
        "PEJpOhno/SMiPoly/98dc07569b5882b770af3342cc3b20b5e0b56ac9/sample_data/SMiPoly_001_generatedPolymer.csv.zip",
        "6e95665908efcf88f32547df64a59286d621accd",
        "Ohno et al. (SMiPoly)",
        classes="polymer_class",
    ),
    "pi1070": NamedSet(
        "RadonPy/RadonPy/648c9a492808339c9bb7ad2c1137e5a7b07614ca/data/PI1070.csv",
        "109a773f3da95043cc7861aad3e4e67140865ace",
        "the RadonPy authors",
    ),
    "simpoly": NamedSet(
        "microsoft/simpoly/da100ad32d971214cf9343d9d853e8ce61604dc0/src/simpoly/poly_arena/experiment/resources/data.csv",
        "36467e73eac220550bcdfa91f190390355b08847",
        "the SimPoly authors",
    ),
    "pi1m": NamedSet(
        "RUIMINMA1996/PI1M/1f1b2ea79d67e8e778c2ac3a71d2aae8b8b0a5fa/PI1M_v2.csv",
        "231f10b05f0838d53a2de3b48222bed11c711253",
        "Ma and Luo (PI1M), for academic use only",
    ),
}


def fetch(name: str) -> Path:
    """The set's file: from `POLYRL_DATA_DIR`, else from the Hugging Face cache, where it is downloaded once."""
    if name == BUILT_IN:
        return Path(__file__).parent / "files" / "permeability.csv"
    entry = NAMED_SETS[name]
    file_name = Path(entry.path).name
    if folder := os.environ.get("POLYRL_DATA_DIR"):
        for path in (Path(folder, name + Path(file_name).suffix), Path(folder, file_name)):
            if path.is_file():
                return _checked(path, entry, str(path))

    from huggingface_hub import cached_assets_path, is_offline_mode

    path = cached_assets_path("polyrl_hf", name, entry.blob) / file_name
    if not path.is_file():
        from urllib.request import urlopen

        url = f"{HOST}/{entry.path}"
        with atomic(path) as scratch:
            try:
                if is_offline_mode():
                    raise ConnectionError("HF_HUB_OFFLINE is set")
                with urlopen(url, timeout=60) as response, scratch.open("wb") as file:
                    shutil.copyfileobj(response, file)
            except OSError as error:
                raise PolyRLError(
                    f"Could not download {name} ({error}). Save {url} in a folder, and set POLYRL_DATA_DIR to it."
                ) from None
            _checked(scratch, entry, f"The download from {url}")
    return _checked(path, entry, str(path))


def _checked(path: Path, entry: NamedSet, what: str) -> Path:
    prefix = f"blob {path.stat().st_size}\0".encode()
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, lambda: hashlib.sha1(prefix, usedforsecurity=False))
    if digest.hexdigest() != entry.blob:
        raise PolyRLError(f"{what} is damaged or changed: its checksum is wrong. Remove it and download it again.")
    return path
