"""The worker process that evaluates tasks, and its supervision."""
