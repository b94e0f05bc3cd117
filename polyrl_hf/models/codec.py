"""Between P-SMILES and the token sequences that a generator is scored on."""

from collections.abc import Sequence
from functools import lru_cache

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from polyrl_hf.chem import Polymer, try_polymer
from polyrl_hf.errors import PolyRLError
from polyrl_hf.parallel import spread

Tokens = tuple[int, ...]  # without the start token, and with the end token unless the string was cut off
Parsed = tuple[Polymer | None, str]

CUT_OFF = "was cut off at the length limit."


class Codec:
    def __init__(
        self, tokenizer: PreTrainedTokenizerBase, model: PreTrainedModel, max_length: int | None = None
    ) -> None:
        if tokenizer.eos_token_id is None:
            raise PolyRLError("The generator's tokenizer has no end token.")
        self.tokenizer = tokenizer
        self.end: int = tokenizer.eos_token_id
        self.start: int = self.end if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        limit = model.config.max_position_embeddings - 1
        self.max_length: int = min(limit, max_length or 511)
        unused = range(len(tokenizer), model.config.vocab_size)
        self.banned: list[int] = sorted({*tokenizer.all_special_ids, *unused} - {self.end})

    def encode(self, texts: Sequence[str]) -> list[Tokens | None]:
        """None for a text that is too long for the model, or that its tokenizer would change."""
        encoded = self.tokenizer.backend_tokenizer.encode_batch_fast(list(texts), add_special_tokens=False)
        rows = [(*item.ids, self.end) for item in encoded]
        banned = set(self.banned)
        return [row if len(row) <= self.max_length and banned.isdisjoint(row) else None for row in rows]

    def read(self, rows: Sequence[Tokens]) -> tuple[list[str], list[Parsed]]:
        """Each row's text, and its polymer or the reason why it has none."""
        texts = self.tokenizer.backend_tokenizer.decode_batch(list(rows), skip_special_tokens=True)
        whole = [text if row[-1] == self.end else None for row, text in zip(rows, texts, strict=True)]
        return texts, spread(_parse, whole)


@lru_cache(4096)  # a trained agent repeats itself
def _parse(text: str | None) -> Parsed:
    return (None, CUT_OFF) if text is None else try_polymer(text)
