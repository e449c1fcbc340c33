"""What is stored and where: the inbox, the manifest and the data files."""
