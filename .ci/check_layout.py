#!/usr/bin/env python3
"""Checks that includes in src/ go to earlier layers only, and that no tag is defined twice."""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

SOURCE_DIRECTORY = Path(__file__).resolve().parent.parent / "src"

# The layers inside each directory, first to last. The members of one layer, separated by spaces,
# may not include each other.
LAYERS = {
    "": [
        "hooks",  # not in src/: the scripts that the program embeds
        "base",
        "platform",
        "io",
        "redis",
        "model",
        "privacy",
        "server",
        "source tcp decode attribution analyze report",
        "diff prove tui",
        "engine",
        "cli",
    ],
    "decode": ["resp", "pairing", "tls monitor", "detect", "decoder"],
    "analyze": ["keys", "state", "stats", "sequence", "findings", "rules", "analyzer"],
}
# Only engine/ and cli/ connect the stages; the views reuse the output code of report/.
STAGES_WITHOUT_VIEWS = {"source", "tcp", "decode", "attribution", "analyze"}
VIEWS = {"diff", "prove", "tui"}

INCLUDE = re.compile(r'^#\s*include "([^"]+)"', re.MULTILINE)
COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)
TAG_DEFINITION = re.compile(r"\b(?:struct|union|enum)\s+(?:__attribute__\(\(.*?\)\)\s*)?(\w+)\s*\{")


def get_member(path: str, directory: str) -> str | None:
    """Returns the subdirectory or file stem of `path` in `directory`, or None if it is outside."""
    prefix = f"{directory}/" if directory else ""
    return re.split(r"[/.]", path.removeprefix(prefix))[0] if path.startswith(prefix) else None


def find_layer(member: str, layers: list[str]) -> int | None:
    """Returns the index in `layers` of `member`, or None if it has no layer."""
    return next((index for index, layer in enumerate(layers) if member in layer.split()), None)


def check_include(path: str, included_path: str) -> Iterator[str]:
    """Yields an error for each rule that forbids `path` to include `included_path`."""
    for directory, layers in LAYERS.items():
        member, included = get_member(path, directory), get_member(included_path, directory)
        if member is None or included is None or member == included:
            continue
        layer, included_layer = find_layer(member, layers), find_layer(included, layers)
        if layer is None or included_layer is None:
            yield f"{member if layer is None else included} has no layer in {Path(__file__).name}"
        elif included_layer >= layer:
            yield f"{included} is not in an earlier layer than {member}"
        elif member in VIEWS and included in STAGES_WITHOUT_VIEWS:
            yield f"{member} may use a snapshot, but not the stage {included}"


def find_errors(source_directory: Path) -> Iterator[str]:
    """Yields every violation in the C files under `source_directory`."""
    paths_by_tag = defaultdict(list)
    for file in sorted(source_directory.rglob("*.[ch]")):
        path = file.relative_to(source_directory).as_posix()
        code = COMMENT.sub("", file.read_text(encoding="utf-8"))
        for included_path in INCLUDE.findall(code):
            for error in check_include(path, included_path):
                yield f"src/{path} includes {included_path}: {error}"
        for tag in TAG_DEFINITION.findall(code):
            paths_by_tag[tag].append(f"src/{path}")
    for tag, paths in sorted(paths_by_tag.items()):
        if len(paths) > 1:
            yield f"tag {tag} is defined in {' and '.join(paths)}"


def main() -> int:
    """Prints the violations; returns 1 if there are any."""
    errors = list(find_errors(SOURCE_DIRECTORY))
    for error in errors:
        print(error)
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main())
