"""Build a film knowledge graph from Wikidata and Wikipedia, and train a conversational recommender on it."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from wikimkg.errors import WikimkgError

if TYPE_CHECKING:
    from wikimkg.api import build_graph, link_titles, open_graph, open_run, recommend

# Large pages for large tensors: page faults would take a quarter of a training step on Linux. torch reads it once.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")

__version__ = "0.1.0"
__all__ = ["WikimkgError", "build_graph", "link_titles", "open_graph", "open_run", "recommend"]


def __getattr__(name: str) -> object:
    """Loads the API on first use. `lazy import` would do, but the training half must import on Python 3.12."""
    if name in __all__:
        return getattr(import_module("wikimkg.api"), name)
    raise AttributeError(f"module 'wikimkg' has no attribute {name!r}")
