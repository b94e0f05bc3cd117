# Augmented hill-climb with the paper's settings: polyrl design --config paper-ahc
algorithm: ahc
max_samples: 20000
repeat_penalty: 0
per_device_train_batch_size: 128
learning_rate: 1.0e-4
sigma: 60
top_fraction: 0.5
certainty_coef: 5000
centre_rewards: false
# The paper's reward: equation 4 on a random forest, and nothing else.
predictor: rf
default_terms: false
terms: [{type: bound, caution: 0}]
