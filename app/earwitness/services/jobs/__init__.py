"""The job table, who owns a job, and what runs in the background."""
