"""Clients of Wikidata and Wikipedia, and of anything that speaks their protocols."""
