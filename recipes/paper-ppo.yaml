# PPO with the paper's settings: polyrl design --config paper-ppo
algorithm: ppo
max_samples: 20000
repeat_penalty: 0
per_device_train_batch_size: 64
mini_batch_size: 64
num_epochs: 3
learning_rate: 5.0e-4
cliprange: 0.5
gamma: 0.999
lam: 1
vf_coef: 0.25
entropy_coef: 0.01
kl_coef: 0.001
max_grad_norm: 0.25
centre_rewards: false
# The paper's reward: equation 4 on a random forest, and nothing else.
predictor: rf
default_terms: false
terms: [{type: bound, caution: 0}]
