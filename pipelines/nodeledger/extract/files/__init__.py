"""Saved kubectl and API output. `path.read_path` is the way in: content, then documents, then objects by kind."""
