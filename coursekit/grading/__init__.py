"""Grade the notebooks that students submit."""
