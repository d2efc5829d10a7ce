"""Prints the licence notices of all that is built into the packaged binary. Arguments go to Cargo."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
NOTICE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
SOURCE_SUFFIXES = {".rs", ".c", ".h", ".go", ".py", ".sh", ".toml", ".json"}
NOT_BUILT = {"tests", "test", "examples", "benches", "fuzz"}
RULE = "-" * 80
HEAD = """\
Third-party software in tapfirst

The source of each Rust crate is unchanged, and `cargo info NAME@VERSION` fetches it. Where a crate offers a
choice of licences, tapfirst takes MIT, or else Apache-2.0, if they are among them. Also built in:

- Rust's standard library: MIT OR Apache-2.0, The Rust Project Developers.
- SQLite, which is in the public domain.
- The Public Suffix List, by way of the psl crate: MPL-2.0, whose text is below.
"""


def cargo(*arguments: str) -> str:
    return subprocess.check_output(["cargo", *arguments, "--locked", *sys.argv[1:]], cwd=ROOT, text=True)


def linked_crates() -> list[Any]:
    # Cargo takes a feature only of a package that is named.
    named = ("--package", "tapfirst", "--package", "tapfirst-proxy")
    tree = cargo("tree", *named, "--edges", "normal,no-proc-macro", "--prefix", "none")
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    crates = json.loads(cargo("metadata", "--format-version", "1"))["packages"]
    return [each for each in crates if each["source"] and (each["name"], f"v{each['version']}") in linked]


def notices_of(crate: Any) -> list[str]:
    """Those of bundled C libraries too, which lie deeper."""
    folder = Path(crate["manifest_path"]).parent
    return [
        path.read_text(errors="replace").strip()
        for path in sorted(folder.rglob("*"))
        if (NOTICE.match(path.name) or path.parent.name == "LICENSES")
        and path.is_file()
        and path.suffix not in SOURCE_SUFFIXES
        and NOT_BUILT.isdisjoint(path.relative_to(folder).parts)
    ]


def main() -> None:
    holders: defaultdict[str, list[str]] = defaultdict(list)
    print(HEAD)
    for crate in linked_crates():
        name, notices = f"{crate['name']} {crate['version']}", notices_of(crate)
        authors = ", ".join(crate["authors"]) or "its authors"
        print(f"{name}: {crate['license']}{'' if notices else f', in its standard text, by {authors}'}")
        for notice in dict.fromkeys(notices):
            holders[notice].append(name)
    holders[(ROOT / "web/dist/licences.txt").read_text().strip()].append("The web app's libraries")
    for notice, names in holders.items():
        print("", RULE, *names, RULE, "", notice, sep="\n")


if __name__ == "__main__":
    main()
