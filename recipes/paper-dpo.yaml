# DPO with the paper's settings: polyrl design --config paper-dpo
algorithm: dpo
max_samples: 20000
repeat_penalty: 0
per_device_train_batch_size: 64
learning_rate: 1.0e-4
beta: 0.1
# The paper's reward: equation 4 on a random forest, and nothing else.
predictor: rf
default_terms: false
terms: [{type: bound, caution: 0}]
