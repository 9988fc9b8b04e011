"""The pages of the C++ reference, one for each public header."""

import re
import subprocess
import tempfile
import textwrap
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from source import ROOT, elementwise_functions, summary

INCLUDE = "include/isokern/"
#: Public names that a private header defines, and the public header that offers them.
OFFERED_BY = {"detail/math/": "math.hpp", "detail/portability.hpp": "body.hpp"}
PUBLIC_MACROS = {"ISOKERN_BODY", "ISOKERN_CHECK_BOUNDS", "ISOKERN_FUNCTION", "ISOKERN_LAMBDA"}
LINE_WIDTH = 100
#: A plain comment that is not about a private macro, or a `///` one above a namespace or a family of names.
REMARK = re.compile(
    r"(?:^//(?!/| NOLINT).*\n)+(?!#define|//(?! NOLINT))|(?:^///.*\n)+(?=namespace|#define ISOKERN_DEFINE)",
    re.M,
)


class Entry(NamedTuple):
    """A declaration, or without a name a comment that stands alone."""

    file: str
    line: int
    name: str
    code: str
    comment: str


def pages() -> dict[str, tuple[str, str]]:
    """Each page's path, with its title and its Markdown."""
    headers = sorted(str(file.relative_to(ROOT / INCLUDE)) for file in (ROOT / INCLUDE).rglob("*.hpp"))
    entries = {
        header: list(remarks(INCLUDE + header)) for header in headers if not header.startswith("detail/")
    }
    for entry in declarations():
        header = entry.file.removeprefix(INCLUDE)
        entries[next((to for start, to in OFFERED_BY.items() if header.startswith(start)), header)].append(
            entry
        )
    return {
        f"api/cpp/{header.removesuffix('.hpp')}.md": (header, page(header, entries[header]))
        for header in sorted(entries, key=lambda header: ("/" in header, header))
    }


def page(header: str, entries: list[Entry]) -> str:
    parts = [f"# {header}", f"```cpp\n#include <isokern/{header}>\n```"]
    entries.sort(key=lambda entry: (entry.file != INCLUDE + header, entry.file, entry.line, entry.name))
    for name, overloads in groupby(entries, lambda entry: entry.name):
        # A comment that stands alone is about what follows, so a rule parts it from what precedes it.
        parts.append(f"## `{name.removeprefix('isokern::')}`" if name else "---")
        # An overload without a comment joins the one before it.
        blocks: list[tuple[str, list[str]]] = []
        for entry in overloads:
            if not blocks or entry.comment not in ("", blocks[-1][0]):
                blocks.append((entry.comment, []))
            blocks[-1][1].append(entry.code)
        for comment, codes in blocks:
            parts += [prose(comment), "```cpp\n" + "\n".join(codes) + "\n```" if name else ""]
    return "\n\n".join(filter(None, parts))


def prose(comment: str) -> str:
    """A comment as Markdown, in which indented lines are code and a path of the manual is a link."""
    linked = re.sub(r"\bdocs/([\w-]+\.md)", r"[\1](/docs/\1)", comment)
    return re.sub(r"^  (?=\S)", "    ", linked, flags=re.M)


def declarations() -> Iterator[Entry]:
    with tempfile.TemporaryDirectory() as folder:
        settings = (Path(__file__).parent / "Doxyfile").read_text() + f"OUTPUT_DIRECTORY = {folder}\n"
        subprocess.run(["doxygen", "-"], input=settings, text=True, cwd=ROOT, check=True)
        files = Path(folder).glob("xml/*.xml")
        compounds = {
            each.attrib["id"]: each for file in files for each in ElementTree.parse(file).iter("compounddef")
        }
    functions = elementwise_functions()
    for compound in compounds.values():
        scope = text(compound, "compoundname").replace("::without_cuda", "")
        if compound.get("kind") == "file":
            for macro in compound.iterfind("*/memberdef[@kind='define']"):
                if text(macro, "name") in PUBLIC_MACROS:
                    code = f"#define {text(macro, 'name')}" + (
                        "(...)" if macro.find("param") is not None else ""
                    )
                    yield Entry(*place(macro), text(macro, "name"), code, comment_of(macro))
        if not scope.startswith("isokern") or "::detail" in scope:
            continue
        if compound.get("kind") == "concept":
            yield Entry(*place(compound), scope, text(compound, "initializer") + ";", comment_of(compound))
        if compound.get("kind") != "namespace":
            continue
        for inner in compound.iterfind("innerclass"):
            found = compounds[inner.attrib["refid"]]
            yield Entry(
                *place(found), text(found, "compoundname"), class_code(found, compounds), comment_of(found)
            )
        for member in compound.iterfind("*/memberdef"):
            name, comment = text(member, "name"), comment_of(member)
            if "/detail/math/" in place(member)[0] and name in functions:
                comment = summary(functions[name])
            yield Entry(*place(member), f"{scope}::{name}", member_code(member), comment)


def class_code(compound: Element, compounds: dict[str, Element]) -> str:
    """The class as its header has it, without the private members and the functions' bodies."""
    members = [(each, member_code(each)) for each in compound.iterfind("*/memberdef") if is_public(each)]
    for inner in compound.iterfind("innerclass[@prot='public']"):
        found = compounds[inner.attrib["refid"]]
        members.append((found, class_code(found, compounds)))
    by_line = defaultdict(list)
    for member, code in members:
        # What a macro defines lies on one line, and the comment there is the class's.
        comment = "" if place(member) == place(compound) else comment_of(member)
        by_line[place(member)[1], comment].append(code)
    lines = []
    for (_, comment), codes in sorted(by_line.items()):
        lines += [f"// {line}".rstrip() for line in comment.splitlines()] + codes
    bases = [
        each.text or ""
        for each in compound.iterfind("basecompoundref")
        if "detail::" not in (each.text or "")
    ]
    head = (
        f"{template_of(compound)}{compound.get('kind')} {text(compound, 'compoundname').rpartition('::')[2]}"
    )
    head += " : public " + tidy(", ".join(bases)).replace("isokern::", "") if bases else ""
    if not lines:
        return head + " {};"
    head += " {\n public:\n" if compound.get("kind") == "class" else " {\n"
    return head + textwrap.indent("\n".join(lines), "  ") + "\n};"


def is_public(member: Element) -> bool:
    if member.get("kind") == "friend":
        return text(member, "name").startswith("operator")
    return member.get("prot") == "public"


def member_code(member: Element) -> str:
    kind, name, declared = member.get("kind"), text(member, "name"), text(member, "type")
    if kind == "enum":
        values = (
            (text(each, "name"), enumerator_comment(member, text(each, "name")))
            for each in member.iter("enumvalue")
        )
        body = "".join(f"  {value},{'  // ' + comment if comment else ''}\n" for value, comment in values)
        return f"enum class {name} {{\n{body}}};"
    if kind == "typedef":
        return f"{template_of(member)}using {name} = {tidy(declared)};"
    marks = [
        mark
        for mark in ("static", "explicit", "constexpr")
        if member.get(mark) == "yes" and mark not in declared
    ]
    marks += ["virtual"] if member.get("virt") in ("virtual", "pure-virtual") else []
    marks += ["friend"] if kind == "friend" and "friend" not in declared else []
    initial = text(member, "initializer")
    rest = text(member, "argsstring") + (" " + initial if initial.startswith("=") else initial)
    code = tidy(" ".join([*marks, declared, name]) + rest) + ";"
    return template_of(member) + wrapped(code)


def template_of(declaration: Element) -> str:
    parameters = [
        f"{text(each, 'type')} {text(each, 'declname')}".strip()
        + (f" = {text(each, 'defval')}" if text(each, "defval") else "")
        for each in declaration.iterfind("templateparamlist/param")
    ]
    return tidy(f"template <{', '.join(parameters)}>") + "\n" if parameters else ""


def tidy(code: str) -> str:
    """Doxygen's spacing, put back into the headers' style."""
    for pattern, replacement in [
        (r"\s+", " "),
        (r"(?<!operator)(?<!<)< ", "<"),
        (r" >(?! \d)", ">"),
        (r" ([&*]+)(\.\.\.)? ?(?=\w)(?<!operator)", r"\1\2 "),
        (r" ([&*]+)(?=[,)>])", r"\1"),
        (r"(?<=[\w)]) ?=(?![=(]) ?(?<!operator=)", " = "),
    ]:
        code = re.sub(pattern, replacement, code)
    return code.strip()


def wrapped(code: str) -> str:
    """Breaks a long declaration after its commas."""
    lines = [""]
    for part in re.split(r"(?<=,) ", code):
        if lines[-1] and len(lines[-1]) + len(part) > LINE_WIDTH:
            lines.append("   ")
        lines[-1] += " " + part if lines[-1] else part
    return "\n".join(lines)


def comment_of(declaration: Element) -> str:
    """The comment after a declaration on its line, or else the one above it."""
    file, line = place(declaration)
    lines = lines_of(file)
    if "///<" in lines[line - 1] and declaration.get("kind") != "enum":
        return lines[line - 1].partition("///<")[2].strip()
    end = line - 1
    # Between a comment and its name may lie a template's head, a return type or an #if.
    while lines[end - 1].strip() and not re.search(r"//|[;{}:]$|^ISOKERN_\w+\(", lines[end - 1]):
        end -= 1
    start = end
    while re.match(r"///| +//(?! NOLINT)", lines[start - 1]):
        start -= 1
    return "\n".join(re.sub(r"^ */+ ?", "", each) for each in lines[start:end])


def enumerator_comment(enum: Element, name: str) -> str:
    file, line = place(enum)
    body = "\n".join(lines_of(file)[line - 1 :]).partition("};")[0]
    found = re.search(rf"^ *{name}\b.*///< (.*)|((?:^ */// .*\n)+) *{name}\b", body, re.M)
    return "" if found is None else found[1] or " ".join(found[2].replace("///", "").split())


def remarks(file: str) -> Iterator[Entry]:
    """The comments that stand alone or describe a namespace, outside `detail`."""
    whole = "\n".join(lines_of(file))
    private = re.compile(r"^namespace (\S*detail) \{$.*?^\}  // namespace \1$", re.M | re.S)
    public = private.sub(lambda found: "\n" * found[0].count("\n"), whole)
    for found in REMARK.finditer(public):
        comment = re.sub(r"^/+ ?", "", found[0], flags=re.M)
        yield Entry(file, public.count("\n", 0, found.start()) + 1, "", "", comment)


def place(declaration: Element) -> tuple[str, int]:
    location = declaration.find("location")
    assert location is not None
    return location.attrib["file"], int(location.attrib["line"])


def text(element: Element, child: str) -> str:
    found = element.find(child)
    return "" if found is None else "".join(found.itertext()).strip()


@cache
def lines_of(file: str) -> list[str]:
    return (ROOT / file).read_text().splitlines()
