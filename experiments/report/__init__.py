"""Generation of the tables and figures in docs/papers.md from `experiments/results`."""
