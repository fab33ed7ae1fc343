"""Recognises source files by name: programs, markup and configuration, each one document."""

import enum
import functools
import re


class Kind(enum.Enum):
    """The kind of a source file."""

    PROGRAM = enum.auto()
    MARKUP = enum.auto()  # Also configuration.


_PROGRAM_SUFFIXES = """
    py pyi pyx pxd pyw ipynb r jl m mm lua rb php pm tcl sh bash zsh fish ps1 bat cmd awk
    c h cc cpp cxx c++ hh hpp hxx inl cu cuh rs go zig nim d swift dart java kt kts scala groovy
    gradle clj cljs js mjs cjs jsx ts tsx vue svelte coffee css scss sass less hs lhs mli fs ex exs
    erl hrl elm lisp scm rkt f f77 f90 f95 for pas adb ads asm s v vhd vhdl sol sql graphql proto
    thrift cmake bzl bazel nix tf vb vim lean glsl wgsl
"""
_MARKUP_SUFFIXES = """
    md markdown mdx rmd qmd rst adoc asciidoc org textile tex ltx sty cls bib typ texi pod rdoc
    yaml yml toml ini cfg conf jsonc json5 diff patch jinja j2
"""
_KINDS_BY_SUFFIX = dict.fromkeys(_PROGRAM_SUFFIXES.split(), Kind.PROGRAM)
_KINDS_BY_SUFFIX |= dict.fromkeys(_MARKUP_SUFFIXES.split(), Kind.MARKUP)
SUFFIXES = tuple(_KINDS_BY_SUFFIX)

COMPRESSED = (".gz", ".gzip", ".bz2", ".bzip2", ".xz", ".zst", ".zstd")
# Each is also a language's code, as in `train.cs`. The file's text or its folder must tell.
_AMBIGUOUS_SUFFIXES = (".cs", ".el", ".mk", ".ml", ".pl", ".sv")
_BUILD_FILE = re.compile(
    r"(gnu)?makefile(\.(am|in))?|(docker|container|jenkins|gem|rake|just|vagrant)file"
    r"|cmakelists\.txt|go\.mod|pom\.xml|.*\.(csproj|sln)"
    r"|((dev|test|docs?)[-_])?requirements([-_.](dev|tests?|docs?|train|eval|lint|ci))?\.txt"
    r"|(package|package-lock|composer|[tj]sconfig([.-]\w+)?)\.json"
)
_PROJECT_FILE = re.compile(
    r"setup\.py|pyproject\.toml|package\.json|composer\.json|cargo\.toml|go\.mod|pom\.xml|gemfile"
    r"|build\.gradle(\.kts)?|cmakelists\.txt|configure\.ac|meson\.build|.*\.(csproj|sln|cabal)"
)
_LINE_OF_CODE = re.compile(
    r"[;{}][ \t]*\r?$|^[ \t]*(\(def|\(\*|;;|:-|let |\w+ *[:+?]= )|^\t[@$]", re.MULTILINE
)
_MIN_SHARE_OF_CODE_LINES = 0.2
_SAMPLE_CHARACTERS = 8192

RECENT_NAMES = 16  # Each name is asked about many times in a row.


def last_part(path: str) -> str:
    """Returns the lower-case file name without a compression suffix: 'a/B.txt.gz' -> 'b.txt'."""
    name = path.rpartition("/")[2].lower()
    return name.rpartition(".")[0] if name.endswith(COMPRESSED) else name


@functools.lru_cache(RECENT_NAMES)
def kind_of(path: str) -> Kind | None:
    """Returns the kind of source file that a name shows, or None if it shows none."""
    name = last_part(path)
    _, dot, suffix = name.rpartition(".")
    kind = _KINDS_BY_SUFFIX.get(suffix) if dot else None
    return kind or (Kind.MARKUP if is_build_file(name) else None)


def is_build_file(path: str) -> bool:
    """Returns whether the whole name, such as Makefile or package.json, marks source code."""
    return bool(_BUILD_FILE.fullmatch(last_part(path)))


def marks_project(path: str) -> bool:
    """Returns whether a folder that holds this file is a software project."""
    return bool(_PROJECT_FILE.fullmatch(last_part(path)))


def may_be_program(path: str) -> bool:
    """Returns whether the suffix could name a programming or a human language, as `.cs` can."""
    return path.lower().endswith(_AMBIGUOUS_SUFFIXES)


def reads_as_program(path: str, opening: str) -> bool:
    """Returns whether an ambiguously named file has a `#!` line, or lines that look like code."""
    if opening.lstrip("\ufeff").startswith("#!/"):
        return True
    return may_be_program(path) and has_lines_of_code(opening)


def has_lines_of_code(opening: str) -> bool:
    """Returns whether enough of a file's first lines look like code."""
    sample = opening[:_SAMPLE_CHARACTERS]
    lines = sum(not line.isspace() for line in sample.splitlines(keepends=True))
    return len(_LINE_OF_CODE.findall(sample)) > _MIN_SHARE_OF_CODE_LINES * lines
