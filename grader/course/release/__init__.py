"""Makes the folder that students get."""
