"""Flying a plan through cflib and recording what the camera saw."""
