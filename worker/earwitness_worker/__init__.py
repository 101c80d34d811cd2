"""What runs in the workers: consensus methods, taggers and the tasks that call them."""
