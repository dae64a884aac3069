"""What is said beside a score on an eval that is still a model's draft."""


def caveat(unreviewed: int) -> str:
    """A sentence about so many unreviewed items. It is empty if there are none."""
    if not unreviewed:
        return ""
    return f"The eval has {unreviewed:,} unreviewed item(s) that a model wrote, so its scores may mislead."
