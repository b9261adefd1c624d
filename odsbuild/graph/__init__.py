"""Includes, record hashes and the key of each output."""
