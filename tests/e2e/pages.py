"""Reads Markdown pages as GitHub does.

pages.py commands PAGE...   prints each regionstat command line: its page and words, with tabs between
pages.py links PAGE...      prints each link that leads nowhere
"""

import functools
import pathlib
import re
import shlex
import subprocess
import sys
from xml.etree import ElementTree

START = re.compile(r"(?:^|[;|&(]|\$ |sudo )\s*(?:\w+=\S* +)*(?:\S*/)?regionstat +(?=[-a-z])")
# What the shell, or the reader, would fill in.
STAND_INS = [(r"[$<]\([^()]*\)|\$\{?\w+\}?|\$[!$]|\b(PID|N)\b", "1"), (r"\bTIME\b", "1s")]


@functools.cache
def nodes(page, kind):
    xml = subprocess.check_output(["cmark-gfm", "-e", "table", "-t", "xml", page])
    return ElementTree.fromstring(xml).findall(".//{*}" + kind)


def words_of(text):
    for pattern, value in STAND_INS:
        text = re.sub(pattern, value, text)
    lexer = shlex.shlex(text, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    for word in lexer:
        if word and set(word) <= set(lexer.punctuation_chars):
            return
        yield word


def typed_lines(node):
    """Without output: what has no prompt beside lines that do, or has columns as a screen does."""
    lines = re.sub(r" *\\\n *", " ", node.text or "").splitlines()
    prompted = [line for line in lines if line.startswith("$ ")]
    return prompted or [line for line in lines if not re.match(r"regionstat \w+  +\d", line)]


def commands(page):
    for kind in "code_block", "code":
        for node in nodes(page, kind):
            for line in typed_lines(node):
                for start in START.finditer(line):
                    words = list(words_of(line[start.end():]))
                    # In running text, a command may be only named, or be a synopsis.
                    if kind == "code_block" or re.search(r" -[-a-zA-Z]", line) and "..." not in line:
                        print(page, *words, sep="\t")


def anchors(page):
    found = set()
    for heading in nodes(page, "heading"):
        text = "".join(part.text for part in heading.iter() if part.tag.endswith(("}text", "}code")))
        name = anchor = re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-")
        repeats = 0
        while anchor in found:
            repeats += 1
            anchor = f"{name}-{repeats}"
        found.add(anchor)
    return found


def links(page):
    for link in nodes(page, "link") + nodes(page, "image"):
        destination = link.get("destination")
        path, _, anchor = destination.partition("#")
        target = page.parent / path if path else page
        if re.match(r"[a-z]+:", path):
            continue
        if not target.exists() or anchor and target.suffix == ".md" and anchor not in anchors(target):
            print(f"{page}: {destination}")


for argument in sys.argv[2:]:
    {"commands": commands, "links": links}[sys.argv[1]](pathlib.Path(argument))
