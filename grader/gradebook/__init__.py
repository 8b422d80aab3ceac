"""What is stored of a class, and how it counts."""
