"""The saved default tokenizer."""
