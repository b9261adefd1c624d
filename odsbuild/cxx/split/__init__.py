"""Compiles a file that defines or registers ops as several pieces, and joins them. docs/split.md is the manual.

The launcher calls only `entry`. The `planner` reads the preprocessed `body` of the file as an `outline` of `shapes`,
and the generated op `definitions`. For each of the `shards` it makes a `selection` of the hand-written declarations,
within the rules of `copying`. The stored `plan` lets separate `steps` compile the `pieces`. `joining` checks their
`symbols`, merges their `messages` and ends with their `linking`. Verify mode makes a `comparison` with the plain
object.
"""
