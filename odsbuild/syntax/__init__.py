"""TableGen text to tokens and statements: the part of the language that every build needs."""
