"""Projects, their keys and tags, and the names of their clips and annotators."""
