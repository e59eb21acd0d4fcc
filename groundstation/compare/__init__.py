"""Two inspections of one wall: how they align, and what changed between them."""
