"""Tells from a notebook's text which modules it imports and which of a course's files it refers to."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

LISTS_A_FOLDER = re.compile(r"\b(i?glob|rglob|listdir|scandir|iterdir|walk|load_files|\w*Folder|\w+_from_directory)\(")
_IMPORT = re.compile(r"""(?:^|")[ \t]*(?:from +([\w.]+) +import +\(?([\w, ]*)|import +([\w., ]+))""", re.MULTILINE)
_GAP = r"\{[^{}\n]*\}|\*|%\d*[sd]"
_TEMPLATE = re.compile(rf"""["']((?:[\w./ -]*(?:{_GAP}))+[\w./ -]*\.\w+|\.\w+)["']""")
_JOINED = re.compile(r"""["'] *\+[^"'\n]+\+ *f?["']""")  # As in `"week" + str(n) + ".csv"`.


def imports_in(text: str) -> list[str]:
    """Returns the modules that the text imports. For `from a import b` it gives both `a` and `a.b`."""
    found: list[str] = []
    for package, names, plain in _IMPORT.findall(text):
        found += [package, *(f"{package}.{each}" for each in re.findall(r"\b[a-z]\w*", names))] if package else []
        found += [each.split()[0] for each in plain.split(",") if each.strip()]
    return list(dict.fromkeys(found))


def mentioned(files: Mapping[str, Path], text: str, precisely: bool = False) -> dict[str, Path]:
    """Returns the files that the text refers to, directly or through the helper modules among them.

    It may name a file, import it, build its name as in `f"week{n}.csv"`, or name its folder. With `precisely`, a folder
    doesn't count, and nor does a helper's function that nothing calls.
    """
    found: dict[str, Path] = {}
    parts: list[tuple[str, str]] = []
    while True:
        modules = {part for each in imports_in(text) for part in each.split(".")}
        templates = set(_TEMPLATE.findall(_JOINED.sub("{}", text)))
        folders = {name.partition("/")[0] for name in files if "/" in name and not precisely}
        folders = {
            folder for folder in folders if re.search(rf"""["'](\./)?{re.escape(folder)}(/?["']|/[^"']*[*{{%])""", text)
        }
        more = {
            name: file
            for name, file in files.items()
            if name not in found
            and (
                is_named(file.name, text)
                or (name.endswith(".py") and name.partition("/")[0].removesuffix(".py") in modules)
                or ("/" in name and name.partition("/")[0] in folders)
                or any(_fits(name, template, text) for template in templates)
            )
        }
        found |= more
        parts += [part for name, file in more.items() if name.endswith(".py") for part in _parts_of(file)]
        in_use = [(name, source) for name, source in parts if not (precisely and name) or is_named(name, text, "")]
        if not in_use:
            return found
        parts = [part for part in parts if part not in in_use]
        text = "\n".join([text, *(source for _, source in in_use)])


def is_named(name: str, text: str, joiners: str = ".-") -> bool:
    """Whether `name` stands in the text as a whole. None of `joiners` may come just before it."""
    return name in text and bool(re.search(rf"(?<![\w{joiners}]){re.escape(name)}(?![\w-])", text))


def _fits(name: str, template: str, text: str) -> bool:
    """Whether code with this template for a file's name, such as `{city}.csv` or `*.csv`, may open that file."""
    path, pattern = PurePosixPath(name), PurePosixPath(template if "." in template[1:] else "{}" + template)
    if path.suffix != pattern.suffix:
        return False
    if not re.fullmatch(".*".join(map(re.escape, re.split(_GAP, pattern.name))), path.name):
        return False
    folder = pattern.parent.name
    if folder and not re.search(_GAP, folder) and folder != path.parent.name:
        return False
    has_own_letters = re.search(r"[^\W_]", re.sub(_GAP, "", pattern.stem))
    takes_all = "*" in template or (template == pattern.suffix and LISTS_A_FOLDER.search(text))
    return bool(has_own_letters or takes_all or f'"{path.stem}"' in text or f"'{path.stem}'" in text)


def _parts_of(module: Path) -> Iterator[tuple[str, str]]:
    """Yields a module's statements. A definition, which does nothing until it is used, comes with its name."""
    with suppress(OSError):  # A file that is missing is reported when the exercise is built.
        source = module.read_text("utf-8-sig", "replace")
        try:
            statements = ast.parse(source).body
        except (SyntaxError, ValueError):
            yield "", source
            return
        for statement in statements:
            match statement:
                case ast.FunctionDef(name) | ast.ClassDef(name) | ast.Assign([ast.Name(name)], ast.Constant()):
                    yield name, ast.unparse(statement)
                case _:
                    yield "", ast.unparse(statement)


def plain_paths(names: Iterable[str], code: str) -> dict[str, str]:
    """Returns each path below the working folder by which the code opens one of these files, with that file's name."""
    by_last_part = {name.rpartition("/")[2]: name for name in names if not name.endswith(".py")}
    paths = re.findall(r"""(?<!data_file\()["'](?:\./)?((?:\w[\w -]*/)*\w[\w .-]*\.\w+)["']""", code)
    return {path: by_last_part[last] for path in paths if (last := path.rpartition("/")[2]) in by_last_part}
