"""Lays out generated code as a person would."""

import textwrap
from collections.abc import Iterable

WIDTH = 100


def lines(items: Iterable[str]) -> str:
    return "".join(f"{item}\n" for item in items)


def includes(*paths: str) -> str:
    return lines(f'#include "{path}"' for path in paths)


def comment(doc: str, indent: str = "", in_c: bool = False) -> str:
    """Its paragraphs are filled, and a line that starts with a space stays as it is."""
    filled: list[str] = []
    for paragraph in textwrap.dedent(doc).strip().split("\n\n") if doc else ():
        text, *kept = paragraph.split("\n ")
        filled += [
            *textwrap.wrap(text, WIDTH - len(indent) - (6 if in_c else 3)),
            *(f" {x}" for x in kept),
            "",
        ]
    marks = ["/*", *[" *"] * len(filled)] if in_c else ["//"] * len(filled)
    text = lines(f"{indent}{a} {b}".rstrip() for a, b in zip(marks, filled[:-1], strict=False))
    return f"{text[:-1]} */\n" if in_c and text else text


def listing(head: str, items: Iterable[str], tail: str, width: int = WIDTH) -> str:
    """The items fill lines under the first, or under the head if that is too long."""
    unbroken = ", ".join(item.replace(" ", "\0") for item in items) + tail.replace(" ", "\0")
    fits = len(head) + max(map(len, unbroken.split())) <= width
    first, others = (head, " " * len(head)) if fits else ("    ", "    ")
    text = textwrap.fill(
        unbroken,
        width,
        initial_indent=first,
        subsequent_indent=others,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return ("" if fits else f"{head}\n") + text.replace("\0", " ") + "\n"
