"""The ground detectors, the embedder and the fused classifier."""
