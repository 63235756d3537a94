"""Derives types on demand, and keeps them right through edits."""
