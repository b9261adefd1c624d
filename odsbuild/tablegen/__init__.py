"""TableGen text to tokens, statements and evaluated records. Knows nothing of builds."""
