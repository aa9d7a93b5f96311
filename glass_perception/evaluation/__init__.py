"""What `glass evaluate` adds to the scores: predictions from anywhere, the papers' figures, and reports."""
