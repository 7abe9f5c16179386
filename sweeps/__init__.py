"""The papers' tables as sweep files, shipped as package data."""
