"""The demo's sample: real films, and synthetic dialogues about them."""

from pathlib import Path

FILMS = Path(__file__).with_name("films.ttl")
