"""Agreement between annotators, on arrays: for the worker, the service and `earwitness aggregate` alike."""
