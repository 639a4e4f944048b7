"""Compiling each rule only as far as LLVM code, and optimising once, in the loop that calls it.

Left alone, Numba optimises every rule by itself, before the counts of actions and goals are known. That takes much of
the compile time, and leaves loops that can no longer be unrolled. Results are the same either way.
"""

from typing import Any, ClassVar

from numba.core import config
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _RuleLibrary(JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()  # what callers link in
        for module, linkage in (self._shared_module, "linkonce_odr"), (self._final_module, "available_externally"):
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = linkage  # the second kind gets no machine code of its own


class RuleCompiler(Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _RuleLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _LoopCompiler(Compiler):
    options: ClassVar[dict[str, int]]

    def compile_extra(self, function: Any) -> Any:
        before = {name: getattr(config, name) for name in self.options}
        vars(config).update(self.options)  # safe under Numba's compiler lock
        try:
            return super().compile_extra(function)
        finally:
            vars(config).update(before)


class UnrolledCompiler(_LoopCompiler):
    """For small arrays of constant size: work on neighbouring cells becomes vector instructions."""

    options: ClassVar = {"SLP_VECTORIZE": 1}


class ShortLoopCompiler(_LoopCompiler):
    """For small arrays of any size: setting up a vector loop would cost more than it saves."""

    options: ClassVar = {"LOOP_VECTORIZE": 0}
