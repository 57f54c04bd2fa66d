"""What passes between the runner and whoever attends it."""
