"""What an emitter written in Python runs in: its context, plug-in loading, and cached pieces."""
