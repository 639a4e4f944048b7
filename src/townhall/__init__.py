"""Choose actions when goals conflict. The public names are listed in `__init__.pyi`, and load on first use."""

import functools
import importlib

import lazy_loader

from .core.showing import Shown

# Results know nothing of pages and plots, which build on them. The two are joined here, at the top.
Shown._renderer = functools.partial(importlib.import_module, ".report.page", __name__)

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
