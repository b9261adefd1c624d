"""What each compile read, from Ninja's `.ninja_deps`. `ninja -t deps` would open that for writing."""

from __future__ import annotations

import os
import struct
from array import array

from odsbuild.reports.model.ninja_log import path_of
from odsbuild.support.files import read_bytes
from odsbuild.trees.tree import BuildTree

_START = b"# ninjadeps\n" + struct.pack("=I", 4)
_LISTS_INPUTS = 1 << 31


def logged_inputs(tree: BuildTree) -> dict[str, list[str]]:
    """By absolute path, the inputs of each output that has a depfile. Empty without a log of this version."""
    data = read_bytes(f"{tree.ninja_dir}/.ninja_deps") or read_bytes(f"{tree.path}/.ninja_deps") or b""
    paths: list[str] = []
    latest: dict[int, array[int]] = {}
    at = len(_START) if data.startswith(_START) else len(data)
    # A record has its size. Then it has a path and a checksum, or an output's number, a time and its inputs' numbers.
    while at + 4 <= len(data):
        (head,) = struct.unpack_from("=I", data, at)
        size = head & ~_LISTS_INPUTS
        record, at = data[at + 4 : at + 4 + size], at + 4 + size
        if at > len(data) or size % 4 or not size:
            break  # Ninja is writing it, or was killed.
        if head & _LISTS_INPUTS:
            numbers = array("I", record)
            if max(numbers[:1] + numbers[3:]) < len(paths):
                latest[numbers[0]] = numbers[3:]
        else:
            paths.append(path_of(tree, os.fsdecode(record[:-4].rstrip(b"\0"))))
    return {paths[output]: list(map(paths.__getitem__, inputs)) for output, inputs in latest.items()}
