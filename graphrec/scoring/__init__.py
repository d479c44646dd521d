"""What the scoring kernels and the Cypher questions have in common. Loads no compiler."""
