"""Find the films, people and genres that a text names."""
