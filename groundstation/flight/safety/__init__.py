"""The safety policy and the conditions that it acts on."""
