"""Training with RLlib. The only package that imports Ray or torch."""
