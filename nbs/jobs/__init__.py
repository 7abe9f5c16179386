"""The job notebooks, shipped as package data."""
