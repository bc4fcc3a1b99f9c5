"""The graph folder: the one thing that the building half and the training half share."""
