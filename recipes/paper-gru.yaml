# The paper's gru: polyrl pretrain --config paper-gru
corpus: dataset_b
architecture: gru
size: paper
muon: false
learning_rate: 1.0e-3
weight_decay: 0
per_device_train_batch_size: 64
num_train_epochs: 2 # our choice
respell_probability: 1
shuffle_atoms: true
