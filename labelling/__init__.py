"""6D labels for frames of a still part on the board, from a bundle's own predictions."""
