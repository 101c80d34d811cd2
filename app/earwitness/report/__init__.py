"""A campaign as one HTML file, for the service and for `earwitness aggregate` alike."""
