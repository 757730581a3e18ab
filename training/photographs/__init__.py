"""Labelled photographs: choosing them, training on them and scoring on them."""
