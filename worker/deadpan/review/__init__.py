"""From flags to a person's labels: which posts are worth a look, the page that shows them, and the file of labels."""
