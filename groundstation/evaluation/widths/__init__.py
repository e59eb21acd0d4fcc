"""Teaching and testing the width model, on real cracks whose width is known from sharp photographs."""
