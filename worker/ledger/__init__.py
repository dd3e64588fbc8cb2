"""The service's truth, in SQL. Functions take a connection, so that callers decide what one transaction holds."""
