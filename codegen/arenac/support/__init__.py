"""Errors, units, paths, YAML and resources. Nothing here knows of networks."""
