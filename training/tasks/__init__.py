"""Each network with its samples and its losses."""
