"""`--push_to_hub`."""

from pathlib import Path

from polyrl_hf import hub
from polyrl_hf.console import say
from polyrl_hf.options.generators import Publishing


def publish(model: Path, options: Publishing, name: str) -> None:
    if options.push_to_hub:
        say(f"Pushed the model to {hub.push(model, options.hub_model_id or name, private=options.hub_private_repo)}.")
