"""The quality of 10,000 unfiltered samples from each prior: `python benchmarks/priors.py [PRIOR ...]`."""

import sys

from rdkit import Chem, rdBase

from polyrl_hf import load_prior, sample
from polyrl_hf.chem import try_polymer
from polyrl_hf.models.priors import SHIPPED

COUNT = 10_000

if __name__ == "__main__":
    print("| Prior | Valid | Distinct | Novel | Ladders | With silicon | RDKit parses |")
    for name in sys.argv[1:] or SHIPPED:
        drawn, index = sample(prior=name, count=COUNT), load_prior(name).index
        valid = [polymer for text in drawn.psmiles[drawn.error == ""] if (polymer := try_polymer(text)[0])]
        distinct = set(valid)
        with rdBase.BlockLogs():
            parsed = sum(Chem.MolFromSmiles(text) is not None for text in drawn.psmiles)
        shares = [
            len(valid) / COUNT,
            len(distinct) / len(valid),
            sum(not index.has_polymer(polymer.key) for polymer in distinct) / len(distinct),
            sum(polymer.is_ladder for polymer in valid) / len(valid),
            sum("Si" in polymer.psmiles for polymer in valid) / len(valid),
            parsed / COUNT,
        ]
        print(f"| {name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)
