"""The Strawberry types, one module for each group of them."""
