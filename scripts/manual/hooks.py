"""What MkDocs adds to the files in docs/: the API reference, and the repository's files that pages link to.

The pages' links are written for a code host, so one may leave docs/. Its target becomes a page under
repository/.
"""

import posixpath
import re
import sys
from pathlib import Path
from typing import Any

from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File, Files, InclusionLevel

sys.path.insert(0, str(Path(__file__).parent))
import cpp_api
import python_api
from source import ROOT, exports, modules

OUTSIDE = "repository/"
#: Code is matched too, so that what looks like a link inside it is left alone.
LINK = re.compile(r"^```.*?^```|`[^`\n]+`|(?<=\]\()(?!\w+:|#)(?P<path>[^)#\s]+)", re.M | re.S)

generated: dict[str, tuple[str, str]] = {}


def on_config(config: Any) -> None:
    sections = {"Python": python_api.pages(), "C++": cpp_api.pages()}
    [reference] = [item["API"] for item in config.nav if "API" in item]
    for title, pages in sections.items():
        generated.update(pages)
        reference.append({title: [{name: path} for path, (name, _) in pages.items()]})


def on_files(files: Files, config: Any) -> Files:
    for path, (_, markdown) in generated.items():
        files.append(File.generated(config, path, content=markdown))
    # The README is in the site only so that its links are checked.
    wanted = ["README.md"]
    for file in files.documentation_pages():
        wanted += targets(file.content_string, in_repository(file.src_uri))
    for path in wanted:
        if not path.startswith("docs/") and in_site(path) not in files.src_uris and (ROOT / path).is_file():
            content = as_page(path)
            files.append(
                File.generated(config, in_site(path), content=content, inclusion=InclusionLevel.NOT_IN_NAV)
            )
            wanted += targets(content, path)
    return files


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    here = page.file.src_uri

    def relinked(found: re.Match[str]) -> str:
        if found["path"] is None:
            # A code host needs a bar in a table's code escaped, and Python-Markdown would show the backslash.
            return found[0] if found[0].startswith("```") else found[0].replace(r"\|", "|")
        target = in_site(resolved(found["path"], in_repository(here)))
        return posixpath.relpath(target, posixpath.dirname(here) or ".")

    return LINK.sub(relinked, markdown)


def on_post_page(output: str, page: Any, **_: Any) -> None:
    """Fails if a module's page lacks a name of its `__all__`."""
    module = Path(page.file.src_uri).stem
    if page.file.src_uri.startswith("api/python/") and module in modules():
        absent = [name for name in exports(module) if f'id="{module}.{name}"' not in output]
        if absent:
            raise PluginError(f"the reference of {module} lacks {', '.join(absent)}")


def as_page(path: str) -> str:
    content = (ROOT / path).read_text()
    if path.endswith(".md"):
        return content
    language = {".py": "python", ".cpp": "cpp", ".hpp": "cpp"}.get(Path(path).suffix, "text")
    return f"# {path}\n\n```{language}\n{content}```\n"


def targets(markdown: str, page: str) -> list[str]:
    return [resolved(found["path"], page) for found in LINK.finditer(markdown) if found["path"]]


def resolved(link: str, page: str) -> str:
    """The path of a link's target from the repository's root."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(page), link)).lstrip("/")


def in_site(path: str) -> str:
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return OUTSIDE + path.removesuffix(".md") + ".md"


def in_repository(page: str) -> str:
    return page.removeprefix(OUTSIDE) if page.startswith(OUTSIDE) else "docs/" + page
