"""One contract for running graphs, and its implementations."""
