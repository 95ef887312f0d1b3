"""The command line and the Action's entry point: wiring only."""
