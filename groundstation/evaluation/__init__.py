"""Scoring models as the ground station runs them, alone or straight after training."""
