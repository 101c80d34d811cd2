"""A file for each page, or for a list and its members' pages."""
