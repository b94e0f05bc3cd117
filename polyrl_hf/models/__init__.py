"""Generators: the tokenizer, the networks, sampling and likelihoods."""
