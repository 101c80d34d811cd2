"""What moves whole projects: exports, archives and backups."""
