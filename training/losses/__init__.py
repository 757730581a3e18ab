"""The losses that the tasks are made of."""
