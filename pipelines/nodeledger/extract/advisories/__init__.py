"""Reading advisories and dates of support from files and URLs."""
