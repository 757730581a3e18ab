"""Samples, losses, the training loop, onboarding and fine-tuning."""
