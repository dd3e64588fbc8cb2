"""What runs inside the seal. Its Python needs only the standard library of version 3.9 or later."""
