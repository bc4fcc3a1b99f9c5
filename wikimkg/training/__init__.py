"""Train a recommender on a graph, and keep it in a run folder."""
