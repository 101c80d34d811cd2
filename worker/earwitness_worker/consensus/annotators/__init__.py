"""What the votes show about who gave them: copying, change over time, and answers that say nothing."""
