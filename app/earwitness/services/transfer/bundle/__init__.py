"""A project as a data set to publish: Parquet tables, a datasheet, checksums and, if wanted, the audio."""
