"""Emitters written in Python: the native ODS generators, and users' plug-ins."""
