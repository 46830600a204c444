"""Labelled rows to bundles. The only package that imports torch and transformers."""
