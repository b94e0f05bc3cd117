"""Tables, named data sets, labels and corpora."""
