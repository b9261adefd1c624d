"""Whether the tools, the tree and the cache are sound, and how much odsbuild covers."""
