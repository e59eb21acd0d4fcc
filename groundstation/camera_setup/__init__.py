"""Jobs that need the live camera: calibration from the stream, and the distance trial."""
