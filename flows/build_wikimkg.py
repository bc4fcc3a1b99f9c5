"""The entry point for Prefect's own tooling. `prefect.yaml`, beside this file, deploys it to a work pool."""

from wikimkg.building.flow import build_wikimkg

__all__ = ["build_wikimkg"]
