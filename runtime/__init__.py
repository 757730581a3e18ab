"""Frames in, poses out, without torch."""
