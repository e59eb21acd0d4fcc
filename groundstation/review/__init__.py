"""The judgements that a user makes on a map, kept apart from it so that they outlive it."""
