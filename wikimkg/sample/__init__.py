"""The demo's sample: real films, and synthetic dialogues about them."""
