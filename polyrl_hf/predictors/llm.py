"""A causal language model, fine-tuned with LoRA to answer in text."""

from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
from transformers import AutoModelForCausalLM, PrinterCallback, set_seed

from polyrl_hf.chem.periodic import Array
from polyrl_hf.data.labels import Labels
from polyrl_hf.errors import PolyRLError
from polyrl_hf.options.predictors import FitOptions
from polyrl_hf.parallel import batched
from polyrl_hf.predictors.base import Inputs
from polyrl_hf.predictors.pretrained import FineTuned, fine_tuning, load_pretrained
from polyrl_hf.predictors.prompts import TOKENS_PER_TARGET, conversations, parse_answer, question

DEFAULT_BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"


class LanguageModel(FineTuned):
    auto_class = AutoModelForCausalLM

    @classmethod
    def fit(cls, labels: Labels, options: FitOptions) -> Self:
        from datasets import Dataset
        from peft import LoraConfig
        from trl import SFTConfig, SFTTrainer

        class QuietTrainer(SFTTrainer):
            def _send_telemetry(self) -> None:
                """TRL would report each training run to its makers."""

        set_seed(options.seed)
        network, tokenizer = load_pretrained(cls.auto_class, options.base_model or DEFAULT_BASE)
        if not tokenizer.chat_template:
            raise PolyRLError(f"{options.base_model} has no chat template. Choose an instruction-tuned model.")
        rows = Dataset.from_list([{"prompt": ask, "completion": answer} for ask, answer in conversations(labels)])
        with TemporaryDirectory() as folder:
            settings = fine_tuning(options, epochs=5, learning_rate=1e-3)
            args = SFTConfig(folder, activation_checkpointing=False, max_length=None, **settings)
            adapters = LoraConfig(task_type="CAUSAL_LM", r=16, lora_alpha=32, target_modules="all-linear")
            trainer = QuietTrainer(network, args, train_dataset=rows, processing_class=tokenizer, peft_config=adapters)
            trainer.remove_callback(PrinterCallback)
            trainer.train()
        network = trainer.accelerator.unwrap_model(trainer.model, keep_fp32_wrapper=False).merge_and_unload()
        network.config.update({"targets": labels.targets, "use_cache": True})
        return cls(network.eval(), tokenizer)

    def predict(self, inputs: Inputs) -> tuple[Array, None]:
        targets = self.network.config.targets
        self.tokenizer.padding_side = "left"
        values = np.empty((len(inputs.polymers), len(targets)))
        by_length = sorted(range(len(values)), key=lambda place: len(inputs.polymers[place].canonical))
        for places in batched(by_length, 16):
            asked = self.tokenizer.apply_chat_template(
                [question(inputs.polymers[place], targets) for place in places],
                add_generation_prompt=True,
                padding=True,
                return_tensors="pt",
            ).to(self.network.device)
            tokens = self.network.generate(**asked, do_sample=False, max_new_tokens=TOKENS_PER_TARGET * len(targets))
            for place, answer in zip(places, tokens[:, asked["input_ids"].shape[1] :].tolist(), strict=True):
                finished = self.tokenizer.eos_token_id in answer
                text = self.tokenizer.decode(answer, skip_special_tokens=True) if finished else ""
                values[place] = parse_answer(text, len(targets))
        return values, None
