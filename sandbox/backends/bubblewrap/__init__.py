"""The embedded back end, for machines where no engine answers."""
