"""The base weights that every onboarding starts from, and their training on procedural shapes."""
