"""What the reference reads from the package's source, which it never imports."""

import ast
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PACKAGE = ROOT / "python/isokern"


def modules() -> list[str]:
    """The package, and each of its modules whose name has no leading underscore."""
    inner = [*PACKAGE.glob("[!_]*.py"), *(file.parent for file in PACKAGE.glob("[!_]*/__init__.py"))]
    return ["isokern", *sorted(f"isokern.{each.stem}" for each in inner)]


def exports(module: str) -> list[str]:
    """The names that a module's `__all__` spells out, without the modules among them."""
    path = PACKAGE.parent.joinpath(*module.split("."))
    file = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    [names] = [
        ast.literal_eval(each.value)
        for each in ast.parse(file.read_text()).body
        if isinstance(each, ast.Assign) and ast.unparse(each.targets[0]) == "__all__"
    ]
    return [name for name in names if f"{module}.{name}" not in modules()]


def elementwise_functions() -> dict[str, ast.FunctionDef]:
    """They come from a table in the core, so only their stub spells them out."""
    stub = ast.parse((PACKAGE / "_functions.pyi").read_text())
    return {each.name: each for each in stub.body if isinstance(each, ast.FunctionDef)}


def summary(function: ast.FunctionDef) -> str:
    """As Markdown, in which a product's star must not start an emphasis."""
    return (ast.get_docstring(function) or "").replace("*", r"\*")
