"""BOP files and pose metrics."""
