"""An optional model that tries to refute findings and writes probes. Its word alone changes nothing."""
