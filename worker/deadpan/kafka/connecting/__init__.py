"""Reaching the cluster, and the topics that must exist on it."""
