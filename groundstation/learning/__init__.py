"""Training and scoring models, as users run them."""
