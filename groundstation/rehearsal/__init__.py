"""The ground station's jobs, run against the embedded simulator."""
