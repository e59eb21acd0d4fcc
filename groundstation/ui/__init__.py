"""The Qt ground station."""
