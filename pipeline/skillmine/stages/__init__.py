"""Load, call the logic, save: the one path for commands, flows, pages and notebooks."""
