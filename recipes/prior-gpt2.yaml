# The shipped gpt2 prior. Build its corpus first: polyrl corpus --config prior-corpus
corpus: prior-corpus.parquet
architecture: gpt2
num_train_epochs: 3
eval_samples: 500
save_dtype: float16
