"""The flow `build-wikimkg`, its settings, and the stages that turn links into a graph."""

import os

# Prefect's analytics are on unless these are set before it is imported. The user's own values stand.
os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_SERVER_ANALYTICS_ENABLED", "false")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")
