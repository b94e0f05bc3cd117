# Hill-climb with the paper's settings: polyrl design --config paper-hill-climb
algorithm: hill_climb
max_samples: 20000
repeat_penalty: 0
per_device_train_batch_size: 128
learning_rate: 1.0e-4
top_fraction: 0.5
num_minibatches: 2
# The paper's reward: equation 4 on a random forest, and nothing else.
predictor: rf
default_terms: false
terms: [{type: bound, caution: 0}]
