"""How well bundles do on labelled files, measured through the serving code."""
