"""Finds the answers that students may show, print or give any name. From then on they are marked like named ones."""
