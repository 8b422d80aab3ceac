"""From what a class handed in to a gradebook."""
