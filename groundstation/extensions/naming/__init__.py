"""Naming findings from fused local, global and handcrafted features."""
