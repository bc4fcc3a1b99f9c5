"""The flow `build-wikimkg`, its settings, and the stages that turn links into a graph."""
