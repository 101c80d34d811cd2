"""Find and time events in continuous audio, from the frames of a backbone."""
