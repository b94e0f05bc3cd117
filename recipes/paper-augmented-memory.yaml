# Augmented memory with the paper's settings: polyrl design --config paper-augmented-memory
algorithm: augmented_memory
max_samples: 20000
repeat_penalty: 0
per_device_train_batch_size: 128
learning_rate: 1.0e-4
sigma: 128
certainty_coef: 5000
centre_rewards: false
replay_size: 100
augmentation_rounds: 2
shuffle_atoms: true
# The paper's reward: equation 4 on a random forest, and nothing else.
predictor: rf
default_terms: false
terms: [{type: bound, caution: 0}]
