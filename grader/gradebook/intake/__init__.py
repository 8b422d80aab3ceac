"""From what a class handed in to submissions: whose each is, and which exercise it answers."""
