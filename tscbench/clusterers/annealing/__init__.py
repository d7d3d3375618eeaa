"""Balanced clustering as a QUBO, solved by annealing (Inoue et al., 2024)."""
