"""One host and its posts: the link between them, and what each end does with it."""
