"""Where the code under review comes from."""
