from ..marking import offered


@offered
def status() -> str:
    """Say whether trains are running."""
    return "running"
