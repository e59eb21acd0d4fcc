"""Generated training scenes: surfaces, marks that are not cracks, and cracks, with exact masks."""
