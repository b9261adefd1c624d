"""Where a build lies. A stored compile serves in another place once its paths are those of that place."""

from __future__ import annotations

import os

from odsbuild.cxx.inputs.origins import project_root
from odsbuild.support import quickjson
from odsbuild.support.files import is_within
from odsbuild.support.sandbox import lasting_path

# What may follow a directory's name, in a JSON text, if that name is whole.
_ENDINGS = (b"/", b'"', b'\\"', b"=", b":")


class BuildPlace:
    """The `roots` of a build: its tree and its project, each as it is spelled and as it really is."""

    def __init__(self, roots: list[str]) -> None:
        self.roots = roots

    @staticmethod
    def of(tree: str, logical_directory: str, source: str) -> BuildPlace:
        """That of a compile in the real `tree`, whose working directory also goes by that other name."""
        spelled_tree = os.path.normpath(os.path.join(logical_directory, os.path.relpath(tree)))
        spelled_tree = spelled_tree if os.path.realpath(spelled_tree) == tree else tree
        project = project_root(os.path.normpath(os.path.join(logical_directory, source)), spelled_tree)
        return BuildPlace([spelled_tree, lasting_path(tree), project, lasting_path(os.path.realpath(project))])

    def key_of(self, words: list[str]) -> str:
        """A text that is the same for those words as for their like in another place."""
        pattern = [self.roots.index(root) for root in self.roots]
        # An option that maps a directory above a root leaves the rest of that root in the object.
        mapped = [word.partition("-prefix-map=")[2].rpartition("=")[0] for word in words if "-prefix-map=" in word]
        rests = [root[len(above) :] for above in mapped for root in self.roots if root.startswith(above)]
        # It maps each path that starts alike, such as that of `project-deps` beside `project`.
        counts = [sum(above in word for word in words) for above in mapped]
        return self._with_tokens(quickjson.dumps([pattern, *words])).decode("ascii") + str([*rests, *counts])

    def moved(self, document: bytes, other: BuildPlace) -> bytes:
        """A JSON text with the paths of this place turned into the other's."""
        document = self._with_tokens(document)
        for token, spelling in other._spellings():
            document = document.replace(token, spelling)
        return document

    def moved_messages(self, printed: str, other: BuildPlace) -> str:
        """The same for what a compiler printed, which is held as Latin-1."""
        old, new = (BuildPlace([os.fsencode(root).decode("latin-1") for root in each.roots]) for each in (self, other))
        return str(quickjson.loads(old.moved(quickjson.dumps(printed), new)))

    def holding(self, path: str) -> list[str]:
        return [root for root in self.roots if is_within(path, root)]

    def _with_tokens(self, document: bytes) -> bytes:
        # The tree is often inside the project, so the longest goes first.
        for token, spelling in sorted(self._spellings(), key=lambda pair: -len(pair[1])):
            for ending in _ENDINGS if spelling != b"/" and spelling in document else ():
                document = document.replace(spelling + ending, token + ending)
        return document

    def _spellings(self) -> list[tuple[bytes, bytes]]:
        """Each root's token, and the root as JSON spells it."""
        return [(b"\\u0000root%d\\u0000" % at, quickjson.dumps(root)[1:-1]) for at, root in enumerate(self.roots)]
