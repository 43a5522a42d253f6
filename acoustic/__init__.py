"""Features, lexicons, and hidden Markov models with their training."""
