"""Files of answers, gold or clips: how they are stored, listed and taken back."""
