"""Turns events into stories and alerts. docs/stories.md and docs/alerts.md give the rules."""
