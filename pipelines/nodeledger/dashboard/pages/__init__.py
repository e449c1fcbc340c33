"""One module for each page. A page is a function from a `Scope` to a `Page`, which lists its panels."""
