"""Files that users bring or open themselves, read as people really save them."""
