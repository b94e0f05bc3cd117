import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DATA = Path(__file__).parent / "data"
PIM1 = "*Oc1cc2c(cc1O*)C1(CC2(C)C)CC(C)(C)c2cc3c(cc21)Oc1c(C#N)c(*)c(*)c(C#N)c1O3"
PS, PDMS, PTMSP = "*CC(*)c1ccccc1", "*O[Si](*)(C)C", "*C(C)=C(*)[Si](C)(C)C"
COMMAND = [sys.executable, "-m", "polyrl_hf"]


def silicon(completions, **kwargs):
    """A toy reward: the number of silicon atoms, up to two."""
    return [0.1 + min(text.count("Si"), 2) / 2 for text in completions]


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def run(*arguments, env=None):
    done = subprocess.run(
        list(map(str, arguments)), capture_output=True, text=True, timeout=600, env={**os.environ, **(env or {})}
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return done


def launch(*arguments):
    """Run a command on two real processes."""
    accelerate = [sys.executable, "-m", "accelerate.commands.launch", "--config_file", ROOT / "accelerate_config.yaml"]
    return run(
        *accelerate, "--main_process_port", free_port(), "-m", "polyrl_hf", *arguments, env={"GLOO_SOCKET_IFNAME": "lo"}
    )


def public_model(name):
    from huggingface_hub import snapshot_download

    try:
        return snapshot_download(
            name, allow_patterns=["config.json", "model.safetensors", "*token*", "vocab*", "merges.txt", "generation*"]
        )
    except Exception as error:
        pytest.skip(f"{name} is not available: {error}")
