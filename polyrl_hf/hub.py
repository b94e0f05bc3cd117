"""Models from names, folders and the Hugging Face Hub, and models to the Hub."""

import re
from collections.abc import Mapping
from pathlib import Path

from polyrl_hf.errors import PolyRLError, first_line

_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_SAFE_FILES = ["*.json", "*.safetensors", "*.csv", "*.txt", "*.jinja", "*.model"]


def locate(name: str | Path, shipped: Mapping[str, Path], marker: str, kind: str) -> Path:
    """The folder that holds the file `marker`. A run's folder stands for the model inside it."""
    if isinstance(name, str) and name in shipped:
        return shipped[name]
    folder = Path(name).expanduser()
    if not folder.exists():
        # A mistyped path must not be sent to the Hub.
        if isinstance(name, Path) or not _REPOSITORY.fullmatch(name) or folder.parent.is_dir():
            raise PolyRLError(
                f"{name}: no such {kind}. Give {', '.join(shipped)}, a folder, or a Hub id such as user/model."
            )
        folder = _download(name, kind)
    for place in (folder, folder / "model"):
        if (place / marker).is_file():
            return place
    raise PolyRLError(f"{name} is not a {kind}, or is unfinished: it has no {marker}.")


def _download(repository: str, kind: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(repository, allow_patterns=_SAFE_FILES))
    except Exception as error:  # the client raises its own, its HTTP library's and the system's
        raise PolyRLError(
            f"{repository} is not a folder, and no such {kind} came from the Hub: {first_line(error)}"
        ) from None


def require_login() -> None:
    """Fail before the work, not after it."""
    from huggingface_hub import get_token

    if not get_token():
        raise PolyRLError("push_to_hub needs a Hugging Face token. Run `hf auth login`, or set HF_TOKEN.")


def push(folder: Path, repository: str, *, private: bool = True) -> str:
    """Upload a model's folder, and return the repository's id."""
    from huggingface_hub import HfApi

    api = HfApi()
    try:
        repository = api.create_repo(repository, private=private, exist_ok=True).repo_id
        if private and not api.model_info(repository).private:
            raise PolyRLError("it exists and is public. Choose another hub_model_id, or pass --no-hub_private_repo")
        api.upload_folder(repo_id=repository, folder_path=folder, ignore_patterns=[".*"])
    except Exception as error:
        raise PolyRLError(
            f"The model is saved in {folder}, but was not pushed to {repository}: {first_line(error)}"
        ) from None
    return repository
