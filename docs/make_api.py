"""Generates docs/api.md from the Google-style docstrings: `python docs/make_api.py`."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import flax.linen as nn

import tcnjax

ApiObject = Callable[..., object]
"""A function or class that has an entry on the page."""

OUTPUT_PATH = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

`python docs/make_api.py` generates this page from the docstrings. Call a model's methods through
Flax, as in `model.apply(variables, x, method="last")`."""

SUBPACKAGES_BY_SECTION = {
    "Estimators": ("estimators", "io"),
    "Models and heads": ("models",),
    "Training": ("training", "data", "compilation"),
    "Weights and plots": ("serialization", "plotting"),
    "Datasets": ("datasets",),
    "Errors": ("errors",),
}

PUBLIC_METHODS_BY_SUBPACKAGE = {
    "models": (
        "__call__",
        "last",
        "initial_state",
        "stream",
        "update",
        "reset",
        "constrain",
        "score",
        "for_length",
        "cycles",
        "phase",
    ),
    "data": ("take", "split", "windows", "last_words"),
    "training": (),
}
"""Methods to list in subpackages whose classes also have internal hooks without an underscore.

In any other subpackage, every method without a leading underscore is listed.
"""

LIST_SECTIONS = ("Args", "Attributes", "Raises", "Warns")
"""Docstring sections whose items have the form `name: description`."""

_SECTION_PATTERN = re.compile(r"(?m)^([A-Z][a-z]+):\n((?: +.*\n|\n+(?= ))+)")
_ITEM_PATTERN = re.compile(r"(?m)^\S.*(?:\n+ .*)*")
_INDENTED_BLOCK_PATTERN = re.compile(r"(?m)(?<=\n\n) +.*(?:\n+ +.*)*")
_DOCTEST_PATTERN = re.compile(r"(?m)^>>> .*(?:\n.+|\n+>>> .*)*")


def render_page() -> str:
    """Returns the Markdown source of the API reference."""
    titles = collect_entries()
    blocks = [INTRODUCTION]
    for section, subpackages in SUBPACKAGES_BY_SECTION.items():
        blocks.append(f"## {section}")
        for entry in sorted(titles, key=titles.__getitem__):
            if get_subpackage(entry) in subpackages:
                blocks.extend(render_entry(entry, titles))
    return "\n\n".join(filter(None, blocks)) + "\n"


def collect_entries() -> dict[ApiObject, str]:
    """Returns the title of each function and class on the page.

    Besides the exported names, the page lists the base classes that define public methods, and
    the classes that `stream` methods return. Their titles have no module prefix.
    """
    titles = {
        getattr(module, name): f"{module.__name__}.{name}"
        for module in (tcnjax, tcnjax.datasets)
        for name in module.__all__
        if callable(getattr(module, name))
    }
    for exported_class in list(filter(inspect.isclass, titles)):
        for base in find_public_methods(exported_class).values():
            titles.setdefault(base, base.__name__)
        if stream_class := get_stream_class(exported_class):
            titles.setdefault(stream_class, stream_class.__name__)
    return titles


def get_subpackage(value: object) -> str | None:
    """Returns the tcnjax subpackage that defines `value`, or None if tcnjax does not define it."""
    module_path = getattr(value, "__module__", "").split(".")
    return module_path[1] if module_path[0] == "tcnjax" else None


def get_stream_class(cls: type) -> type | None:
    """Returns the tcnjax class that `cls.stream` returns, or None if there is no such class."""
    if not hasattr(cls, "stream"):
        return None
    return_type = inspect.signature(cls.stream, eval_str=True).return_annotation
    return return_type if inspect.isclass(return_type) and get_subpackage(return_type) else None


def find_public_methods(cls: type) -> dict[str, type]:
    """Maps each public method name of `cls` to the nearest class that documents the method."""
    defining_classes: dict[str, type] = {}
    for base in filter(get_subpackage, cls.__mro__):
        for name in vars(base):
            if is_public_method(base, name):
                defining_classes.setdefault(name, base)
    return defining_classes


def is_public_method(cls: type, name: str) -> bool:
    """Returns whether the attribute `name` of `cls` is a documented method that users call."""
    public_names = PUBLIC_METHODS_BY_SUBPACKAGE.get(get_subpackage(cls))
    is_public = not name.startswith("_") if public_names is None else name in public_names
    attribute = vars(cls)[name]
    is_method = inspect.isfunction(attribute) or isinstance(attribute, classmethod | staticmethod)
    return is_public and is_method and bool(attribute.__doc__)


def render_entry(entry: ApiObject, titles: Mapping[ApiObject, str]) -> Iterator[str]:
    """Yields the Markdown blocks of `entry`, given the `titles` of all entries on the page."""
    yield f"### `{titles[entry]}`"
    is_exported = titles[entry].startswith("tcnjax.")
    is_exception = inspect.isclass(entry) and issubclass(entry, Exception)
    if is_exported and not is_exception:
        yield f"`{entry.__name__}{format_signature(entry)}`"
    if inspect.isclass(entry):
        yield from render_class_body(entry, titles)
    else:
        yield render_docstring(entry.__doc__)


def render_class_body(cls: type, titles: Mapping[ApiObject, str]) -> Iterator[str]:
    """Yields the base class, docstring and methods of `cls`, linking to the bases in `titles`."""
    methods = find_public_methods(cls)
    listed_bases = [base for base in cls.__mro__[1:] if base in titles]
    inheritance = [f"Extends {format_link(titles[base])}." for base in listed_bases[:1]]
    for base in listed_bases:
        if names := [f"`{name}`" for name in methods if methods[name] is base]:
            inheritance.append(f"Inherits {', '.join(names)} from {format_link(titles[base])}.")
    yield "\n".join(inheritance)
    yield render_docstring(cls.__doc__)
    for name, defining_class in methods.items():
        if defining_class is cls:
            method = getattr(cls, name)
            yield f"#### `{cls.__name__}.{name}`"
            yield f"`{name}{format_signature(method)}`"
            yield render_docstring(method.__doc__)


def format_link(title: str) -> str:
    """Returns a Markdown link to the entry with this `title`."""
    return f"[`{title}`](#{title.replace('.', '').lower()})"


def format_signature(function: ApiObject) -> str:
    """Returns the parameter list without annotations, which vary by Python and JAX version."""
    is_linen_module = inspect.isclass(function) and issubclass(function, nn.Module)
    hidden_names = ("parent", "name") if is_linen_module else ("self",)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in hidden_names
    ]
    # The representation of a function default contains its memory address.
    return re.sub(r"<function .*? at \w+>", "...", str(inspect.Signature(parameters)))


def render_docstring(docstring: str | None) -> str:
    """Converts a Google-style docstring to Markdown."""
    # `split` returns the leading text, and then each section's title, body and following text.
    leading_text, *parts = _SECTION_PATTERN.split(inspect.cleandoc(docstring or "") + "\n")
    blocks = [render_text(leading_text)]
    for title, body, following_text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        blocks += [render_section(title, textwrap.dedent(body)), render_text(following_text)]
    return "\n\n".join(filter(None, blocks))


def render_section(title: str, body: str) -> str:
    """Converts the docstring section with this `title` and dedented `body` to Markdown."""
    if title in LIST_SECTIONS:
        content = "\n".join(map(render_item, _ITEM_PATTERN.findall(body)))
    else:
        content = render_text(body)
    return f"**{title}:**\n\n{content}"


def render_item(item: str) -> str:
    """Converts a `name: description` item, which may span lines, to a Markdown list item."""
    return "- " + re.sub(r"^([\w*., ]+):", r"`\1`:", " ".join(item.split()))


def render_text(text: str) -> str:
    """Converts prose to Markdown, fencing its doctests and its indented equations."""
    text = _INDENTED_BLOCK_PATTERN.sub(render_indented_block, text.replace("::\n", ":\n"))
    return _DOCTEST_PATTERN.sub(r"```pycon\n\g<0>\n```", text).strip()


def render_indented_block(match: re.Match[str]) -> str:
    """Dedents the matched block, and fences it as plain text unless it is a doctest."""
    block = textwrap.dedent(match[0])
    return block if block.startswith(">>>") else f"```text\n{block}\n```"


if __name__ == "__main__":
    OUTPUT_PATH.write_text(render_page())
