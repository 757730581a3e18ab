"""Mesh files to a part: reading, thinning, symmetries, twins, and the rasteriser."""
