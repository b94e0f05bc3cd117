# accelerate launch --config_file accelerate_config.yaml -m polyrl_hf design ...
# MULTI_GPU is right for processors too: with no GPU, the processes join over gloo. MULTI_CPU would start only one.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_machines: 1
machine_rank: 0
num_processes: 2
mixed_precision: "no" # the trainers choose it, from their bf16 option
