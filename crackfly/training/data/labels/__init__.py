"""Labels as the common tools and the public crack sets save them."""
