# study-corpus-size with half the polymers and half the samples, which two cores finish within an hour.
# Build the corpus first: polyrl corpus --count 1000000
title: Pre-training set size
common:
  max_samples: 10000
  predictor: rf
  default_terms: false
  terms: [{type: bound, caution: 0}]
  algorithm: reinvent
variants:
  50k: {pretrain: {corpus: corpus.parquet, max_polymers: 50000}}
  125k: {pretrain: {corpus: corpus.parquet, max_polymers: 125000}}
  250k: {pretrain: {corpus: corpus.parquet, max_polymers: 250000}}
  375k: {pretrain: {corpus: corpus.parquet, max_polymers: 375000}}
