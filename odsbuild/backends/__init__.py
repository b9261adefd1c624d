"""What turns an input into generated text: the user's tool, or a Python emitter."""
