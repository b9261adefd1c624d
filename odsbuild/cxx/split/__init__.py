"""Compiles a file that defines or registers ops as several pieces, and joins them. docs/split.md is the manual.

The launcher calls only `steps`. The `partitioner` reads the `declarations` in the preprocessed `body` of the file, its
`headers`, and the generated op `definitions`. For each of the `shards` it makes a `selection` of the hand-written
declarations, which must bear `copying` and leave the answers to `questions` as they are. The stored `partition` lets
separate steps compile the `pieces`. `joining` holds their objects to the rule of `sameness`, merges their `messages`
and links them.
"""
