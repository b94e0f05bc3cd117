#!/bin/sh
# The validation table in docs/results.md: benchmarks/simulation.sh FOLDER [OPTIONS]
set -e
folder=$1
shift
pdms='*O[Si](*)(C)C'
ptmsp='*C(C)=C(*)[Si](C)(C)C'
pim1='*Oc1cc2c(cc1O*)C1(CC2(C)C)CC(C)(C)c2cc3c(cc21)Oc1c(C#N)c(*)c(*)c(C#N)c1O3'
polystyrene='*CC(*)c1ccccc1'
polycarbonate='*Oc1ccc(C(C)(C)c2ccc(OC(*)=O)cc2)cc1'
polysulfone='*Oc1ccc(C(C)(C)c2ccc(Oc3ccc(S(=O)(=O)c4ccc(*)cc4)cc3)cc2)cc1'

python -m polyrl_hf simulate "$pdms" "$ptmsp" "$pim1" --no-tg --output_dir "$folder/permeable" "$@"
python -m polyrl_hf simulate "$polycarbonate" "$polysulfone" --no-tg --no-diffusion --output_dir "$folder/dense" "$@"
python -m polyrl_hf simulate "$polystyrene" --no-diffusion --output_dir "$folder/cooled" "$@"
