"""Geometry, parts, the graphs' contract, the bundle, errors and files: what every layer uses."""
