"""Pictures of parts, for training, codebooks and the self-test."""
