"""Dialogue corpora, each read into the same two tables."""
