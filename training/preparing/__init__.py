"""From files to the objects and the networks that training starts with."""
