"""Specialists' reports on the shop."""

REPORT = """\
# Logic review

## Critical

### An empty cart raises ZeroDivisionError

File: `cart.py:5`

It divides by the length of a list that may be empty.

```python
return sum(prices) / len(prices)
```

## Summary

One defect.

SEAL: {findings: 1, confidence: 0.9}
"""
MISSING = {"name": "security", "output_file": "security.md"}
ROSTER = [
    {"name": "logic", "output_file": "logic.md", "required_sections": ["Summary", "Tests"], "report": REPORT},
    MISSING,
]
