# The shipped gru prior. Build its corpus first: polyrl corpus --config prior-corpus
corpus: prior-corpus.parquet
architecture: gru
num_train_epochs: 1.5
eval_samples: 500
save_dtype: float16
