"""The paper's experiments, and some of ours, on the data that is given."""
