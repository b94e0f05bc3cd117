# The corpus of the shipped priors: polyrl corpus --config prior-corpus
count: 250000
output: prior-corpus.parquet
# Real and public polymers keep the priors from being limited to our templates.
mix: [builtin, pi1070, simpoly, dataset_d, "smipoly:35000"]
