"""The wall, coverage paths, trajectories and clearance checks."""
