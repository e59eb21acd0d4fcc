"""Stage 3: from the mosaic to centrelines, each judged as a crack or something else."""
