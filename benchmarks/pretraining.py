"""Pre-training beside a plain padded `Trainer`: `python benchmarks/pretraining.py CORPUS.parquet`.

With a corpus of a million polymers, it also compares peak memory with that on a tenth of it.
"""

import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow.parquet as pq
from datasets import Dataset
from timing import POLYRL, measure
from transformers import DataCollatorForLanguageModeling, PrinterCallback, Trainer, TrainingArguments

from polyrl_hf.models.presets import new_model
from polyrl_hf.models.tokenization import default_tokenizer
from polyrl_hf.trainers.pretraining import PretrainConfig, PretrainTrainer

BATCH, STEPS = 64, 60
QUIET = {"use_cpu": True, "save_strategy": "no", "eval_strategy": "no", "disable_tqdm": True, "num_train_epochs": 1}


def seconds(trainer: Any) -> float:
    trainer.remove_callback(PrinterCallback)
    start = time.perf_counter()
    trainer.train()
    return time.perf_counter() - start


def compare_speed(corpus: str, folder: str) -> None:
    texts = (
        pq.read_table(corpus, columns=["psmiles"]).to_pandas().psmiles.sample(BATCH * STEPS, random_state=0).tolist()
    )
    tokenizer = default_tokenizer()
    tokenizer.padding_side = "right"
    encoded = Dataset.from_dict(dict(tokenizer([text + tokenizer.eos_token for text in texts])))
    tokens = sum(len(ids) - 1 for ids in encoded["input_ids"])
    for architecture in ("gpt2", "llama2", "gru", "lstm"):
        args = TrainingArguments(folder, per_device_train_batch_size=BATCH, **QUIET)
        collator = DataCollatorForLanguageModeling(tokenizer, mlm=False)
        plain = tokens / seconds(Trainer(new_model(architecture, "small", tokenizer), args, collator, encoded))
        config = PretrainConfig(folder, per_device_train_batch_size=BATCH, **QUIET)
        model = new_model(architecture, "small", tokenizer)
        ours = tokens / seconds(
            PretrainTrainer(model, config, tokenizer, train_dataset=Dataset.from_dict({"psmiles": texts}))
        )
        print(
            f"{architecture}: {ours:,.0f} real tokens/s against {plain:,.0f}, {ours / plain:.1f} times as fast",
            flush=True,
        )


def compare_memory(corpus: str, folder: str) -> None:
    table, tenth = pq.read_table(corpus), Path(folder, "tenth.parquet")
    pq.write_table(table.take(list(range(0, len(table), 10))), tenth)
    for path, count in ((tenth, len(table) // 10), (corpus, len(table))):
        cost = measure(*POLYRL, "pretrain", path, "--max_steps", 30, "--output_dir", Path(folder, str(count)))
        print(f"{count:,} polymers, 30 steps: {cost}", flush=True)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        compare_speed(sys.argv[1], scratch)
        if pq.read_metadata(sys.argv[1]).num_rows >= 1_000_000:
            compare_memory(sys.argv[1], scratch)
