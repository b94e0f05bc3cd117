# The paper's Figures 6 and 7: REINVENT from each of the four priors.
title: Generators
common:
  max_samples: 20000
  # The paper's reward: equation 4 on a random forest, and nothing else.
  predictor: rf
  default_terms: false
  terms: [{type: bound, caution: 0}]
  algorithm: reinvent
variants:
  gpt2: {prior: gpt2}
  llama2: {prior: llama2}
  gru: {prior: gru}
  lstm: {prior: lstm}
