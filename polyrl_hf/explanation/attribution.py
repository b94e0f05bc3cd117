"""From Shapley values of features to named fragments and to atoms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from rdkit import Chem

from polyrl_hf.chem import Polymer, blocks
from polyrl_hf.chem.bounds import UpperBound
from polyrl_hf.chem.descriptors import RATIOS, atom_descriptors
from polyrl_hf.chem.fragments import RADIUS, environments
from polyrl_hf.chem.periodic import Array, chains
from polyrl_hf.chem.writer import distances
from polyrl_hf.errors import PolyRLError
from polyrl_hf.explanation.shapley import Shapley, shapley
from polyrl_hf.parallel import ordered_map
from polyrl_hf.predictors import Predictor
from polyrl_hf.predictors.base import FeatureRegressor, Inputs

REFERENCES = 12


class Contribution(NamedTuple):
    """A feature's Shapley value for each quantity. `atoms` sets one occurrence of a fragment, in the drawn SMILES."""

    kind: str
    name: str
    values: Array
    atoms: tuple[int, ...] = ()
    number: int = 0


@dataclass(frozen=True)
class Explanation:
    """The baseline and the contributions add up to the prediction. So do the baseline, `atoms` and `absent`."""

    polymer: Polymer
    quantities: list[str]
    baseline: Array
    contributions: list[Contribution]
    smiles: str
    atoms: Array  # (atoms of smiles, quantities)
    absent: Array

    @property
    def prediction(self) -> Array:
        return self.baseline + sum(contribution.values for contribution in self.contributions)


def explain_polymers(
    predictor: Predictor, polymers: Sequence[Polymer], bound: UpperBound | None, permutations: int = 1
) -> list[Explanation]:
    """The quantities are score, permeability and selectivity for a gas pair, and otherwise the predictor's targets."""
    model = predictor.model
    if not isinstance(model, FeatureRegressor):
        raise PolyRLError(f"A predictor of kind {predictor.kind} has no features to explain. Use ensemble, rf or svr.")
    terms: Mapping[str, Mapping[str, float]] = {target: {target: 1.0} for target in predictor.targets}
    if bound:
        fast, slow = bound.fast, bound.slow
        terms = {"score": bound.weights, f"log10_{fast}": {fast: 1.0}, "log10_selectivity": {fast: 1.0, slow: -1.0}}
    weights = np.stack([predictor.weights(term) for term in terms.values()], axis=1)
    offset = np.array([bound.offset if bound and name == "score" else 0.0 for name in terms])
    references = [Inputs([polymer]).features for polymer in reference_polymers(predictor)]

    def explain(polymer: Polymer) -> Explanation:
        values = shapley(model, Inputs([polymer]).features, references, permutations)
        return _attribute(polymer, values, list(terms), weights, offset)

    return [explanation for _, explanation in ordered_map(explain, polymers)]


def reference_polymers(predictor: Predictor) -> list[Polymer]:
    """Training polymers at even quantiles of the first target. The baseline is their mean prediction."""
    values = np.array(predictor.known[predictor.targets[0]])
    order = values.argsort(kind="stable")[: np.isfinite(values).sum()]
    places = order[((np.arange(REFERENCES) + 0.5) / REFERENCES * len(order)).astype(int)]
    return [Polymer(predictor.known["psmiles"][place]) for place in places]


def important_fragments(explanations: Sequence[Explanation], count: int) -> list[dict[str, Any]]:
    """By their mean absolute value for the first quantity. Each comes with a polymer and the atoms that set it."""
    found: dict[int, list[tuple[Explanation, Contribution]]] = {}
    for explanation in explanations:
        for contribution in explanation.contributions:
            if contribution.kind == "fragment":
                found.setdefault(contribution.number, []).append((explanation, contribution))
    rows = []
    for uses in found.values():
        example, fragment = max(uses, key=lambda use: abs(use[1].values[0]))
        values = np.array([contribution.values for _, contribution in uses])
        rows.append(
            {
                "fragment": fragment.name,
                "importance": float(np.abs(values[:, 0]).sum() / len(explanations)),
                "polymers": len(uses),
                **{
                    f"mean_{name}": value
                    for name, value in zip(example.quantities, values.mean(0).tolist(), strict=True)
                },
                "example": example.smiles,
                "atoms": " ".join(map(str, fragment.atoms)),
            }
        )
    return sorted(rows, key=lambda row: -row["importance"])[:count]


def _attribute(polymer: Polymer, values: Shapley, quantities: list[str], weights: Array, offset: Array) -> Explanation:
    """A fragment's value goes to the atoms of all its occurrences, and a descriptor's to those that count in it."""
    graph = chains([polymer])
    size = polymer.heavy_atoms
    labelled, written = blocks.spell_graph(polymer.blocks)
    drawn = np.argsort(written)[:size]
    neighbours = [graph.target[graph.source == atom].tolist() for atom in range(size)]
    shares = atom_descriptors(graph)
    shares |= {name: shares[top] for name, (top, _) in RATIOS.items()}
    atoms, absent, contributions = np.zeros((len(written), len(quantities))), np.zeros(len(quantities)), []

    for (name, share), value in zip(shares.items(), values.descriptors @ weights, strict=True):
        contributions.append(Contribution("descriptor", name, value))
        if share.any():
            atoms[drawn] += np.outer(np.abs(share) / np.abs(share).sum(), value)
        else:
            absent += value

    numbers, namer, lacking = environments(graph), _Namer(polymer), np.zeros(len(quantities))
    for number, target_values in values.fragments.items():
        value = target_values @ weights
        radii, centres = np.nonzero(numbers == np.uint64(number))
        if not len(centres):
            lacking += value
            continue
        covers = [[a for a, d in distances(neighbours, centre).items() if d <= radii[0]] for centre in centres.tolist()]
        counts = np.bincount(np.concatenate(covers), minlength=size)
        atoms[drawn] += np.outer(counts / counts.sum(), value)
        name = namer.name(int(centres[0]), int(radii[0]))
        contributions.append(Contribution("fragment", name, value, tuple(drawn[covers[0]].tolist()), number))
    contributions.append(Contribution("absent", "fragments that it lacks", lacking))
    baseline = values.baseline @ weights + offset
    return Explanation(polymer, quantities, baseline, contributions, blocks.unlabel(labelled), atoms, absent + lacking)


class _Namer:
    """Writes fragments as SMILES from an oligomer, where they do not wrap round the cut."""

    def __init__(self, polymer: Polymer) -> None:
        margin = 1 if polymer.heavy_atoms > 20 else RADIUS + 1
        text, written = blocks.spell_graph(polymer.blocks * (2 * margin + 1))
        self.mol = Chem.MolFromSmiles(text)
        self.middle = np.argsort(written)[margin * polymer.heavy_atoms :].tolist()
        self.neighbours = [[other.GetIdx() for other in atom.GetNeighbors()] for atom in self.mol.GetAtoms()]

    def name(self, atom: int, radius: int) -> str:
        centre = self.middle[atom]
        near = [other for other, distance in distances(self.neighbours, centre).items() if distance <= radius]
        return Chem.MolFragmentToSmiles(self.mol, near, rootedAtAtom=centre, allHsExplicit=True, isomericSmiles=False)
