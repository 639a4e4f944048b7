import ast
from collections import Counter
from pathlib import Path

import townhall


def test_no_class_name_means_two_things():
    sources = [ast.parse(path.read_text("utf-8")) for path in Path(townhall.__file__).parent.rglob("*.py")]
    names = Counter(node.name for source in sources for node in source.body if isinstance(node, ast.ClassDef))
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []
