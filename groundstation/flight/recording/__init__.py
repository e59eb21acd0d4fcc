"""From the stream of frames to an inspection folder."""
