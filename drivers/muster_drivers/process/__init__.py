"""Running each driver in a child process, under deadlines."""
