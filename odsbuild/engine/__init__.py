"""Brings outputs up to date: from the journal, from the cache, or by running a backend."""
