"""The `fs6d-edge` command, one file a subcommand."""
