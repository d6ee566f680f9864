from graphbench.analysis.measuring.metrics import Groups, select


def measure(frame, metric, where):
    """One metric over some runs of a counted frame."""
    return Groups(select(frame, where)).values(metric).get(())
