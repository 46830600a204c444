"""The records that cross deadpan's edges: posts in, flags out."""
