# The second stage of the shipped gru and lstm priors: polyrl pretrain --config prior-polish --prior FIRST_STAGE
corpus: prior-corpus.parquet
max_steps: 1100
per_device_train_batch_size: 128
learning_rate: 1.2e-3
respell_probability: 0
eval_samples: 500
save_dtype: float16
seed: 1
