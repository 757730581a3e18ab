"""Geometry, cameras, the bundle format and errors: what every other layer shares."""
