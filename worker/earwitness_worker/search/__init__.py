"""Find the stored segments that sound most like a given one."""
