"""The networks. `catalogue` builds each by name."""
