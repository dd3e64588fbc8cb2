"""From witnesses to a review. Every function is pure, and none changes a tier."""
