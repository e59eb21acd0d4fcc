"""From an inspection folder to placed frames, a mosaic and measured cracks."""
