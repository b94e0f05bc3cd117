"""The P-SMILES tokenizer. `python -m polyrl_hf.models.tokenization tokenizer` rewrites the saved copy."""

import string
import sys
from importlib.resources import files

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import PreTrainedTokenizerFast

MAX_LENGTH = 256
PAD, BOS, EOS = "<pad>", "<bos>", "<eos>"

# Common atoms are one token. Every other bracket atom is spelled out, so that nothing in SMILES is unknown.
_ATOMS = ("Cl", "Br", "[Si]", "[SiH]", "[SiH2]", "[Ge]", "[nH]", "[N+]", "[n+]", "[O-]")
_CHARACTERS = "*()=#-+.:/\\%[]@$<>" + string.digits + string.ascii_letters


def build_tokenizer() -> PreTrainedTokenizerFast:
    """There is no unknown token: text outside SMILES raises an error."""
    vocabulary = {token: index for index, token in enumerate((PAD, BOS, EOS, *_ATOMS, *_CHARACTERS))}
    core = Tokenizer(models.WordLevel(vocabulary))
    atoms = "|".join(atom.replace("[", r"\[").replace("]", r"\]").replace("+", r"\+") for atom in _ATOMS)
    core.pre_tokenizer = pre_tokenizers.Split(Regex(atoms + "|."), "isolated")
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
