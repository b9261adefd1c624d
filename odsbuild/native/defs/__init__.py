"""gen-typedef-* and gen-attrdef-*: the classes of types and attributes."""
