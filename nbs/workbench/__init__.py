"""The workbench notebooks, shipped as package data."""
