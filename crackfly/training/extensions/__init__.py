"""Training for the methods beyond the crack map: ground detectors, the embedder and the namer."""
