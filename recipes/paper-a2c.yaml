# A2C with the paper's settings: polyrl design --config paper-a2c
algorithm: a2c
max_samples: 20000
repeat_penalty: 0
per_device_train_batch_size: 64
mini_batch_size: 16
learning_rate: 1.0e-4
gamma: 0.999
lam: 0.99
vf_coef: 0.5
entropy_coef: 0.05
kl_coef: 0.001
max_grad_norm: 0.5
centre_rewards: false
# The paper's reward: equation 4 on a random forest, and nothing else.
predictor: rf
default_terms: false
terms: [{type: bound, caution: 0}]
