"""Machines that read source words left to right, and the search that runs them."""
