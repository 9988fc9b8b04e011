"""The pages of the Python reference. mkdocstrings fills them from the source, without importing it."""

import re
from typing import Any

import griffe

from source import elementwise_functions, exports, modules, summary

ROLE = re.compile(r":(?:func|class|meth|attr|mod|data|exc):`~?([\w.]+)`")
DOCTEST = re.compile(r"^>>> .*(?:\n.+)*", re.M)


def pages() -> dict[str, tuple[str, str]]:
    """Each page's path, with its title and its Markdown."""
    package, *others = [(f"api/python/{name}.md", (name, module_page(name))) for name in modules()]
    return dict(
        [package, ("api/python/elementwise.md", ("Element-wise functions", elementwise_page())), *others]
    )


def module_page(module: str) -> str:
    members = sorted(exports(module), key=str.lower)
    return f"::: {module}\n    options:\n      members: {members}\n"


def elementwise_page() -> str:
    lines = [
        "# Element-wise functions",
        "These are in the module `isokern`. Each takes numbers, and arrays that broadcast. `device` and `out`"
        " are as in [`scan`][isokern.scan]. [Mathematics](../../mathematics.md) has the error bounds.",
    ]
    for name, function in elementwise_functions().items():
        operands = ", ".join(each.arg for each in function.args.posonlyargs)
        signature = f"```python\n{name}({operands}, /, out=None, *, device=None)\n```"
        lines += [f"## `{name}` {{#isokern.{name}}}", signature, summary(function)]
    return "\n\n".join(lines)


class Docstrings(griffe.Extension):
    """Turns the docstrings' roles into links and their examples into code blocks."""

    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        public = {}
        for name in modules():
            module = pkg.modules_collection[name]
            public[name] = module
            public |= {f"{name}.{each}": module[each] for each in exports(name)}
        for path, member in list(public.items()):
            if member.is_class:
                public |= {f"{path}.{name}": each for name, each in member.members.items() if name[0] != "_"}
        targets = {*public, *(f"isokern.{name}" for name in elementwise_functions())}
        for path, member in public.items():
            for documented in (member, member.members.get("__init__") if member.is_class else None):
                if documented is not None and documented.docstring is not None:
                    documented.docstring.value = as_markdown(documented.docstring.value, path, targets)


def as_markdown(docstring: str, path: str, targets: set[str]) -> str:
    def link(role: re.Match[str]) -> str:
        # The innermost scope that has the name wins. A name that none has fails the build.
        scopes = [path.rsplit(".", up)[0] + "." for up in range(path.count(".") + 1)]
        target = next((scope + role[1] for scope in scopes if scope + role[1] in targets), role[1])
        return f"[`{role[1]}`][{target}]"

    linked = ROLE.sub(link, docstring)
    return linked if "```" in linked else DOCTEST.sub(r"```pycon\n\g<0>\n```", linked)
