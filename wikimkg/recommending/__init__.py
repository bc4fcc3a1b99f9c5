"""From what someone typed to films, each with its reason."""
