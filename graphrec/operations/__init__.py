"""What the `Graph` does, a file for each job, given a session on the store."""
