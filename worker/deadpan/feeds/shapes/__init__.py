"""One module for each shape of record that needs no configuration."""
