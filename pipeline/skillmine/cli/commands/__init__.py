"""Each module here holds a Typer `app` of related commands, and imports its stage only when a command runs."""
