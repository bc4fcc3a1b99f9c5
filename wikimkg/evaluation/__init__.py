"""Score a recommender."""
