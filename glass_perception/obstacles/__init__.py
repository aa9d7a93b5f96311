"""From masks to obstacles: panes, their distances, the memory of them, and what robots are told."""
