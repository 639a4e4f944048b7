"""Importing the user's own code, where other files and libraries may have the same names."""

import functools
import hashlib
import importlib
import importlib.util
import pkgutil
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

_added_folders: set[str] = set()  # to `sys.path`


def import_file(path: Path) -> ModuleType:
    """The module in this very file, which can import the files beside it."""
    if not path.is_file():
        raise ImportError("there is no such file")
    path = path.resolve()
    with _importing_from(path.parent) as names:
        if path.stem in names and not path.with_suffix("").is_dir():
            return importlib.import_module(path.stem)
        name = f"_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"  # its own is a library's or a folder's
        spec: Any = importlib.util.spec_from_file_location(name, path)
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module


def import_module(name: str) -> ModuleType:
    """A module of the current folder, or else an installed one."""
    if name.isidentifier() and Path(f"{name}.py").is_file() and not Path(name, "__init__.py").exists():
        return import_file(Path(f"{name}.py"))
    with _importing_from(Path.cwd()):
        return importlib.import_module(name)


def library_folders() -> tuple[str, ...]:
    """Python's own, and any that an installer has filled, such as another environment's that a .pth file adds."""
    return _library_folders(*(str(Path(folder).absolute()) for folder in sys.path))


@functools.cache
def _library_folders(*path: str) -> tuple[str, ...]:
    filled = [folder for folder in path if any(Path(folder).glob("*.dist-info"))]
    return sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages(), *filled


@contextmanager
def _importing_from(folder: Path) -> Iterator[set[str]]:
    """Meanwhile the folder's modules, whose names are given, come before namesakes from other folders."""
    importlib.invalidate_caches()
    names = {module.name for module in pkgutil.iter_modules([str(folder)]) if not _is_library(module.name, folder)}
    namesakes = {name: home for name in names if (home := _home(sys.modules.get(name))) not in (None, str(folder))}
    hidden = {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in namesakes}
    _add_to_path(str(folder))

    class Finder:
        def find_spec(self, name: str, *_: Any) -> ModuleSpec | None:
            return PathFinder.find_spec(name, [str(folder)]) if name in names else None

    sys.meta_path.insert(0, finder := Finder())
    try:
        yield names
    finally:
        sys.meta_path.remove(finder)
        for name, module in hidden.items():  # what the program imported for itself stays its own
            if namesakes[name.partition(".")[0]] not in _added_folders:
                sys.modules[name] = module


def _add_to_path(folder: str) -> None:
    """For imports that happen later: after the libraries, but before the folders that were added earlier."""
    if folder not in sys.path:
        _added_folders.add(folder)
        sys.path.append(folder)
    if folder in _added_folders:
        sys.path.sort(key=lambda entry: entry in _added_folders and entry != folder)


def _is_library(name: str, folder: Path) -> bool:
    elsewhere = [each for each in library_folders() if each != str(folder)]
    return name in {*sys.stdlib_module_names, "townhall", "__main__"} or bool(PathFinder.find_spec(name, elsewhere))


def _home(module: ModuleType | None) -> str | None:
    """The folder that a top-level module or package was found in."""
    if not (file := getattr(module, "__file__", None)):
        return None
    return str(Path(file).parents[hasattr(module, "__path__")].resolve())
