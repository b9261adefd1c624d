"""TableGen's evaluator: statements to records. Only Python emitters and reports need it."""
