"""A whole project as one zip, which another installation restores."""
