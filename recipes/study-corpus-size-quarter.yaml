# study-corpus-size with a quarter of the polymers and of the samples, for a small machine.
# Build the corpus first: polyrl corpus --count 200000
title: Pre-training set size
common:
  max_samples: 5000
  predictor: rf
  default_terms: false
  terms: [{type: bound, caution: 0}]
  algorithm: reinvent
variants:
  25k: {pretrain: {corpus: corpus.parquet, max_polymers: 25000}}
  62.5k: {pretrain: {corpus: corpus.parquet, max_polymers: 62500}}
  125k: {pretrain: {corpus: corpus.parquet, max_polymers: 125000}}
  187.5k: {pretrain: {corpus: corpus.parquet, max_polymers: 187500}}
