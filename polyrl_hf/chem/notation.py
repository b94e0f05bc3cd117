"""The ways people mark chain ends, turned into plain `*`."""

import re

from polyrl_hf.errors import InvalidPolymerError

MAX_CHARACTERS = 5000

_END = re.compile(r"\[\d*\*(?::\d+)?\]|\[R\d?\]|\[([edgt])\]|\*")
_SMILES = re.compile(r"[A-Za-z0-9*\[\]()=#$:/\\.%+\-@<>]+")
_CXSMILES = re.compile(r"\s+\|[^|]*\|$")
_DESCRIPTOR = re.compile(r"\[([$<>])(\d*)\]")
_STOCHASTIC_OBJECT = re.compile(r"\{(?:\[[$<>]?\d*\](?=\[[$<>]))?([^{}]*?)(?:(?<=\])\[[$<>]?\d*\])?\}")
_STAND_INS = (("[Ce]", "[Th]"), ("[Cu]", "[Au]"), ("[3H]",))


def plain_ends(text: str) -> tuple[str, list[str]]:
    """The text with `*` for every end, and each end's strand letter (e, d, t, g or empty) in written order."""
    if len(text) > MAX_CHARACTERS:
        raise InvalidPolymerError(f"is longer than the limit of {MAX_CHARACTERS} characters.")
    text = text.strip().replace("\N{ASTERISK OPERATOR}", "*")
    if not text:
        raise InvalidPolymerError("is empty.")
    if suffix := _CXSMILES.search(text):
        if "Sg:" in suffix[0]:
            raise InvalidPolymerError("defines its repeat in a CXSMILES Sg group. Write the repeat unit with * ends.")
        text = text[: suffix.start()]
    if "{" in text:
        text = _from_bigsmiles(text)
    if not _SMILES.fullmatch(text):
        raise InvalidPolymerError("holds a space or another character that SMILES does not use.")
    text = _from_stand_ins(text)
    return _END.sub("*", text), _END.findall(text)


def _from_bigsmiles(text: str) -> str:
    whole = _STOCHASTIC_OBJECT.fullmatch(text.replace("{[]", "{").replace("[]}", "}"))
    if not whole or re.search("[,;]", text):
        raise InvalidPolymerError(
            "is BigSMILES with several repeat units, blocks or end groups. Write one repeat unit with * ends."
        )
    descriptors = _DESCRIPTOR.findall(whole[1])
    if sorted(kind for kind, _ in descriptors) not in (["$", "$"], ["<", ">"]) or len({n for _, n in descriptors}) > 1:
        raise InvalidPolymerError(
            "is BigSMILES whose unit lacks two descriptors that join: [$] and [$], or [<] and [>]."
        )
    return _DESCRIPTOR.sub("*", whole[1])


def _from_stand_ins(text: str) -> str:
    """Read elements that other tools put in place of the ends."""
    for marks in _STAND_INS:
        if all(mark in text for mark in marks):
            if _END.search(text):
                raise InvalidPolymerError(f"mixes * with {' and '.join(marks)} as end marks. Use * for every end.")
            return re.sub("|".join(map(re.escape, marks)), "*", text)
    return text
