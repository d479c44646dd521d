"""Reading files and frames, and the indexed ratings and edges that methods work on."""
