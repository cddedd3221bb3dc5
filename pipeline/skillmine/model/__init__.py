"""The records that pass between stages: frozen dataclasses with no input or output."""
