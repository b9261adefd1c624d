"""Rebuilds a tree whenever its sources change."""
