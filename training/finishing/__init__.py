"""From trained networks to a checked and tested bundle."""
