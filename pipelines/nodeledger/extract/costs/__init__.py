"""Bills and price lists, read as people export and save them."""
