"""Drive the real Codex from its pinned wheel."""
