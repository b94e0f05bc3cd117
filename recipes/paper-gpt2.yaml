# The paper's gpt2: polyrl pretrain --config paper-gpt2
corpus: dataset_b
architecture: gpt2
size: paper
muon: false
learning_rate: 5.0e-5
weight_decay: 0.01
per_device_train_batch_size: 64
num_train_epochs: 2
respell_probability: 0
