"""Meshes in, training images out."""
