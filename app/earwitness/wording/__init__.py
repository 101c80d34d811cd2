"""Words that the pages, the commands and the report share."""
