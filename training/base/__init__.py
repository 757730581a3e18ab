"""The weights that onboarding starts from. See weights/README.md."""
