"""`polyrl predict` beside a bare RDKit parse and fingerprint: `python benchmarks/screening.py TABLE [ROWS]`."""

import sys
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import POLYRL, measure

from polyrl_hf import read_table

BARE = """
import sys
from rdkit import Chem
from rdkit.Chem import rdFingerprintGenerator
morgan = rdFingerprintGenerator.GetMorganGenerator(radius=3)
for line in open(sys.argv[1]):
    if mol := Chem.MolFromSmiles(line):
        morgan.GetFingerprint(mol)
"""


def main(source: str, rows: str = "300000") -> None:
    print(f"One polymer: {measure(*POLYRL, 'predict', '*CC(*)c1ccccc1')}")
    with TemporaryDirectory() as folder:
        for count in (int(rows) // 10, int(rows)):
            path = Path(folder, f"{count}.smi")
            with path.open("w") as file:
                file.writelines(row.text + "\n" for row in islice(read_table(source), count))
            bare = measure(sys.executable, "-c", BARE, path)
            ours = measure(*POLYRL, "predict", path, "--output", path.with_suffix(".csv"))
            print(
                f"{count:,} rows: {ours}. Bare RDKit: {bare}. CPU ratio {ours.cpu_seconds / bare.cpu_seconds:.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
