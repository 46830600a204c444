"""Users' files to records and rows."""
