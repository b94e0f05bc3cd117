"""Our files: nothing earlier is lost, and no half-written one passes for a whole one."""

import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import charset_normalizer
from filelock import FileLock, Timeout

from polyrl_hf.errors import PolyRLError, first_line

FORMAT_VERSION = 1
_LOCK = ".lock"
_WRITE_FAILURE = re.compile(r"os error \d+|inline_container")


@contextmanager
def saving(path: Path) -> Iterator[None]:
    """safetensors, tokenizers and PyTorch each report a full disk as an error of their own kind."""
    try:
        yield
    except Exception as error:
        if isinstance(error, PolyRLError | OSError) or not _WRITE_FAILURE.search(str(error)):
            raise
        raise OSError(f"{path} could not be written. Is the disk full? {first_line(error)}") from None


@contextmanager
def atomic(path: Path, *, new: bool = False) -> Iterator[Path]:
    """A scratch path beside `path`, for a file or folder that takes its place once it is complete.

    With `new`, it replaces nothing, not even what another process wrote in the meantime.
    """
    if new:
        require_new(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{os.getpid()}-{path.name}")
    replaced = scratch.with_name(f"{scratch.name}.replaced")
    try:
        with saving(path):
            yield scratch
        if scratch.is_dir() and path.is_dir() and not new:
            path.replace(replaced)  # a folder cannot be overwritten, and a kill must not leave half of the old one
        scratch.replace(require_new(path) if new else path)
    finally:
        if path.exists():
            shutil.rmtree(replaced, ignore_errors=True)
        shutil.rmtree(scratch) if scratch.is_dir() else scratch.unlink(missing_ok=True)


def encoding_of(sample: bytes, path: Path) -> str:
    guess = charset_normalizer.from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=0.9).best()
    if guess is None:
        raise PolyRLError(f"{path} is not text in a known encoding. Save it as UTF-8.")
    return guess.encoding


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_json(path: Path, content: dict[str, Any], *, compact: bool = False) -> None:
    record = {"format_version": FORMAT_VERSION, **content}
    write_text(path, json.dumps(record, indent=None if compact else 1, allow_nan=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise PolyRLError(f"{path} is damaged: {error}") from None
    check_version(content.pop("format_version", None), path)
    return content


def check_version(version: object, path: Path) -> None:
    if str(version) != str(FORMAT_VERSION):
        raise PolyRLError(
            f"{path} has format version {version}, and this release reads version {FORMAT_VERSION}. Upgrade polyrl-hf."
        )


def require_new(path: Path) -> Path:
    if path.exists():
        raise PolyRLError(f"{path} already exists. Choose another name, or remove it first.")
    return path


def numbered_folder(stem: str) -> Path:
    """Create the first free folder of runs/STEM-1, runs/STEM-2 and so on."""
    for number in count(1):
        try:
            (folder := Path("runs") / f"{stem}-{number}").mkdir(parents=True)
        except FileExistsError:
            continue
        break
    return folder


@contextmanager
def claim(folder: Path, *, resume: bool = False) -> Iterator[Path]:
    """Hold an output folder for this process. Unless resuming, it must be new or empty."""
    if not resume and folder.is_dir() and any(entry.name != _LOCK for entry in folder.iterdir()):
        raise PolyRLError(f"{folder} is not empty, and earlier results are never overwritten. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / _LOCK, blocking=False):
            yield folder
    except Timeout:
        raise PolyRLError(
            f"Another polyrl process is writing to {folder}. Wait for it, or choose another folder."
        ) from None
