"""The P-SMILES tokenizer. `python -m polyrl_hf.models.tokenization tokenizer` rewrites the saved copy."""

import re
import string
import sys
from importlib.resources import files

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

MAX_LENGTH = 256
PAD, BOS, EOS = "<pad>", "<bos>", "<eos>"

# Common atoms are one token. Every other bracket atom is spelled out, so that nothing in SMILES is unknown.
_ATOMS = ("Cl", "Br", "[Si]", "[SiH]", "[SiH2]", "[Ge]", "[nH]", "[N+]", "[n+]", "[O-]")
# So are common groups, which shortens repeat units, and so speeds up every step.
_GROUPS = (
    *("c1ccc(cc1)", "c1cccc(c1)", "c1ccccc1", "c2ccccc2", "(cc1)", "(cc2)", "(c1)", "(c2)", "(c3)", "c1", "c2", "c3"),
    *("C(F)(F)F", "(C(F)(F)F)", "C(F)(F)", "C(C)(C)C", "C(C)(C)", "[Si](C)(C)C", "[Si](C)(C)", "C(=O)", "S(=O)(=O)"),
    *("C#N", "(C#N)", "(C)", "(CC)", "(C(C)C)", "(F)", "(Cl)", "(Br)", "(OC)", "(=O)", "=O", "(*)", "(O*)", "C1", "C2"),
)
_CHARACTERS = "*()=#-+.:/\\%[]@$<>" + string.digits + string.ascii_letters


def build_tokenizer() -> PreTrainedTokenizerFast:
    """There is no unknown token: text outside SMILES raises an error."""
    vocabulary = {token: index for index, token in enumerate((PAD, BOS, EOS, *_ATOMS, *_GROUPS, *_CHARACTERS))}
    core = Tokenizer(models.WordLevel(vocabulary))
    longest_first = sorted(_ATOMS + _GROUPS, key=len, reverse=True)
    # A group's last C must not be the start of a Cl.
    core.pre_tokenizer = pre_tokenizers.Split(
        Regex(f"(?:{'|'.join(map(re.escape, longest_first))})(?!l)|."), "isolated"
    )
    core.post_processor = processors.TemplateProcessing(single=f"{BOS} $A", special_tokens=[(BOS, vocabulary[BOS])])
    core.decoder = decoders.Fuse()
    return PreTrainedTokenizerFast(
        tokenizer_object=core,
        pad_token=PAD,
        bos_token=BOS,
        eos_token=EOS,
        model_max_length=MAX_LENGTH,
        model_input_names=["input_ids", "attention_mask"],
        padding_side="left",
    )


def default_tokenizer() -> PreTrainedTokenizerFast:
    return PreTrainedTokenizerFast.from_pretrained(str(files("polyrl_hf.tokenizer")))


if __name__ == "__main__":
    build_tokenizer().save_pretrained(sys.argv[1])
