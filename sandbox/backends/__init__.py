"""The places where a probe can run sealed."""
