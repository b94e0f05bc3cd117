# The shipped llama2 prior. Build its corpus first: polyrl corpus --config prior-corpus
corpus: prior-corpus.parquet
architecture: llama2
num_train_epochs: 2
eval_samples: 500
save_dtype: float16
