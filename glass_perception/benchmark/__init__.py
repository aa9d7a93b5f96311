"""Times our models beside what a user might run instead."""
