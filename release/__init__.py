"""Makes and checks everything that a release holds. docs/releases.md describes it."""
