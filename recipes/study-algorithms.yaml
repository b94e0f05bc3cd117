# The paper's Figures 4 and 5, with our additions, and plain sampling as a baseline. Each algorithm has our defaults.
# For the paper's own settings, write a variant as {config: paper-reinvent}.
title: Algorithms
common:
  max_samples: 20000
  # The paper's reward: equation 4 on a random forest, and nothing else.
  predictor: rf
  default_terms: false
  terms: [{type: bound, caution: 0}]
variants:
  reinvent: {algorithm: reinvent}
  reinforce: {algorithm: reinforce}
  ahc: {algorithm: ahc}
  a2c: {algorithm: a2c}
  ppo: {algorithm: ppo}
  dpo: {algorithm: dpo}
  hill_climb: {algorithm: hill_climb}
  augmented_memory: {algorithm: augmented_memory}
  grpo: {algorithm: grpo}
  genetic: {algorithm: genetic}
  sampling: {algorithm: sampling}
