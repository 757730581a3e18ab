"""How good a bundle's poses are: on datasets in BOP's layout, and on renders of its own parts."""
