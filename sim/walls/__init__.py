"""What the simulated camera looks at: generated concrete with known cracks, or a photograph."""
