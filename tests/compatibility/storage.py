"""Packs trees and a cache into fixtures that hold no path of the machine, and unpacks them somewhere else."""

import re
import shutil
import zlib
from pathlib import Path

import xxhash

from tests.helpers.projects import run

SEALED = re.compile(rb"odsbuild ([^\n]+)\n(?:[0-9a-f]{32}|@CHECKSUM@)\n(.*)", re.DOTALL)
BLOB = re.compile(r"cache \d+ blob (\w+)")
# The tblgen launcher names a journal by the digest of its output's path.
LAUNCHER_JOURNAL = re.compile(r".*/journals/([0-9a-f]{32})")


def digest(data):
    return xxhash.xxh3_128_hexdigest(data)


def installed_python():
    return Path(shutil.which("odsbuild")).with_name("python")


def places(root, mlir):
    """What each placeholder stands for, with the odsbuild that is first on PATH."""
    program = "import odsbuild, xxhash; print(odsbuild.__path__[0], xxhash.__path__[0], sep='\\n')"
    package, library = map(Path, run([installed_python(), "-I", "-c", program]).text.splitlines())
    return {
        "@ROOT@": root,
        "@PYTHON@": installed_python(),
        "@ODSBUILD@": shutil.which("odsbuild"),
        "@PACKAGE@": package,
        "@PACKAGE_PARENT@": package.parent,
        "@LIBRARY_DIR@": library.parent,
        "@RULES@": Path(run(["odsbuild", "cmake-file"]).text.strip()).parent,
        "@TBLGEN@": mlir.tblgen,
        "@MLIR_INCLUDE@": mlir.include_dirs[0],
        "@MLIR_LIBRARY@": mlir.library_dir,
        "@CMAKE@": shutil.which("cmake"),
        "@NINJA@": shutil.which("ninja"),
        "@CXX@": shutil.which("g++"),
    }


def opened(data):
    """A stored file's label and payload, with a blob's decompressed. The label of a plain file is None."""
    if not (match := SEALED.fullmatch(data)):
        return None, data
    label, payload = match[1].decode(), match[2]
    is_compressed = BLOB.match(label) and b"\n@CHECKSUM@\n" not in data
    return label, zlib.decompress(payload) if is_compressed else payload


def sealed(label, payload):
    payload = zlib.compress(payload) if BLOB.match(label) else payload
    return f"odsbuild {label}\n{digest(payload)}\n".encode() + payload


def replaced(data, replacements):
    pattern = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    return re.sub(pattern.encode(), lambda match: str(replacements[match[0].decode()]).encode(), data)


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    if data.startswith(b"#!"):
        path.chmod(0o755)


def pack(source, destination, placeholders):
    label, payload = opened(source.read_bytes())
    heading = f"odsbuild {label}\n@CHECKSUM@\n".encode() if label else b""
    payload = replaced(payload, {str(path): name for name, path in placeholders.items()})
    # A wheel puts the package among the libraries. A launcher means the package here, which a checkout keeps apart.
    save(destination, heading + payload.replace(b".append('@LIBRARY_DIR@')", b".append('@PACKAGE_PARENT@')"))


def unpack(fixture, root, placeholders):
    files = {}
    for path in fixture.rglob("*"):
        if path.is_file() and "__pycache__" not in path.parts:
            files[str(path.relative_to(fixture))] = opened(replaced(path.read_bytes(), placeholders))
    while renamed := outdated_digests(files):
        files = {
            replaced(name.encode(), renamed).decode(): (
                label and replaced(label.encode(), renamed).decode(),
                replaced(payload, renamed),
            )
            for name, (label, payload) in files.items()
        }
    # Ninja files come last, so that they are not older than what they were made from.
    for name in sorted(files, key=lambda name: name.endswith(".ninja")):
        label, payload = files[name]
        path = root / re.sub(r"^(cache/v\d+/\w+)/\w\w/(\w\w)", r"\1/\2/\2", name)
        save(path, sealed(label, payload) if label else payload)


def outdated_digests(files):
    """The new value of each digest that names a file, and was taken of text with a path in it."""
    digests = {}
    for name, (label, payload) in files.items():
        if match := BLOB.match(label or ""):
            digests[match[1]] = digest(payload)
        elif match := LAUNCHER_JOURNAL.fullmatch(name):
            digests[match[1]] = digest(re.match(rb'{"outputs":{"([^"]+)"', payload)[1])
    return {old: new for old, new in digests.items() if old != new}
