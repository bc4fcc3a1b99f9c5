"""Build a film knowledge graph from Wikidata and Wikipedia, and train a conversational recommender on it."""

__version__ = "0.1.0"
