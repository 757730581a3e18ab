"""From trained networks to a checked, calibrated and tested bundle."""
