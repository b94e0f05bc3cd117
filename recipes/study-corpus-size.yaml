# The paper's Figure 8: REINVENT from GPT-2s that were pre-trained on more and more polymers.
# Build the corpus first: polyrl corpus --count 1000000
title: Pre-training set size
common:
  max_samples: 20000
  # The paper's reward: equation 4 on a random forest, and nothing else.
  predictor: rf
  default_terms: false
  terms: [{type: bound, caution: 0}]
  algorithm: reinvent
variants:
  100k: {pretrain: {corpus: corpus.parquet, max_polymers: 100000}}
  250k: {pretrain: {corpus: corpus.parquet, max_polymers: 250000}}
  500k: {pretrain: {corpus: corpus.parquet, max_polymers: 500000}}
  750k: {pretrain: {corpus: corpus.parquet, max_polymers: 750000}}
