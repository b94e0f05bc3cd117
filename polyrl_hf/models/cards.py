"""Model cards for generators. A card never names a polymer or a path, because it may be published."""

from collections.abc import Mapping
from typing import Any

from huggingface_hub import ModelCardData
from transformers import PreTrainedModel


def generator_card(model: PreTrainedModel, summary: str, facts: Mapping[str, Any]) -> str:
    data = ModelCardData(
        library_name="transformers", pipeline_tag="text-generation", tags=["polyrl-hf", "chemistry", "polymers"]
    )
    code = ", trust_remote_code=True" * (model.config.model_type == "polymer_rnn")
    rows = {"Architecture": getattr(model.config, "cell", model.config.model_type), **facts}
    table = "\n".join(f"| {name} | {value} |" for name, value in rows.items())
    return f"""---
{data.to_yaml()}
---

# A polymer generator

{summary} It writes repeat units as P-SMILES, with `*` for the chain ends.

| | |
|---|---|
{table}

## Use

With polyrl-hf, pass this folder or repository as `--prior`. With transformers alone:

```python
from transformers import AutoModelForCausalLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(name{code})
model = AutoModelForCausalLM.from_pretrained(name{code})
tokens = model.generate(**tokenizer("", return_tensors="pt"), num_return_sequences=8)
print(tokenizer.batch_decode(tokens, skip_special_tokens=True))
```

## Limits

Some samples are not valid repeat units, and a valid one may be impossible to make.
`training_index.safetensors` holds 32-bit hashes of the training polymers and their scaffolds, for judging novelty.
They cannot be turned back into structures, but they can confirm a guess.
"""
