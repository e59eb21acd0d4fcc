"""Reading an inspection folder: its poses, frames, camera and wall."""
