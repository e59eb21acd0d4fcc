"""Stage 1: from frames to placed frames."""
