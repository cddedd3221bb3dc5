"""The logic that turns conversations into topics and drafts. It reads and writes nothing."""
