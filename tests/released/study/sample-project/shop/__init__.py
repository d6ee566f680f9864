"""A small shop: prices, stock, payments and orders."""
