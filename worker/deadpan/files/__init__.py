"""Users' files, for every command: `formats` splits them into records, `reader` hands those to the feeds."""
