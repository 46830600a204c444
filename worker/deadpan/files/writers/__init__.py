"""`score --out`: the input's own columns, with the flag's beside them."""
