"""The private parts of Numba that townhall/jit uses. After an upgrade, a failure here says which one has moved."""

import inspect
import pkgutil

import numba
import pytest
from numba.extending import overload, overload_method

USED = {
    "dispatchers.py": [
        "numba.core.compiler_lock:global_compiler_lock",
        "numba.core.environment:Environment.consts",
        "numba.core.environment:Environment.env_name",
        "numba.core.registry:cpu_target.typing_context.refresh",
        "numba.core.registry:cpu_target.typing_context.resolve_value_type",
        "numba.core.caching:FunctionCache._index_key",
        "numba.core.caching:CompileResultCacheImpl.reduce",
        "numba.core.compiler:CompileResult._reduce",
        "numba.core.codegen:JITCPUCodegen.magic_tuple",
    ],
    "hashing.py": [
        "numba.core.dispatcher:Dispatcher._can_compile",
        "numba.core.typing.templates:builtin_registry.functions",
        "numba.core.typing.templates:builtin_registry.attributes",
    ],
    "inlining.py": [
        "numba.core.codegen:JITCodeLibrary._optimize_final_module",
        "numba.core.compiler:Compiler.compile_extra",
        "numba.core.config:SLP_VECTORIZE",
        "numba.core.config:LOOP_VECTORIZE",
    ],
}


def moved(file, part):
    return f"Numba {numba.__version__} has changed {part}, which townhall/jit/{file} relies on."


@pytest.mark.parametrize(("file", "name"), [(file, name) for file, names in USED.items() for name in names])
def test_each_name_exists(file, name):
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        found = None
    assert found is not None, moved(file, name)


def test_overloads_keep_their_function_and_what_they_have_compiled():
    from numba.core.typing.templates import builtin_registry

    def stub(x):
        pass

    def implement(x):
        return lambda x: x

    overload(stub)(implement)
    template = builtin_registry.functions[-1]
    assert (template.key, getattr(template, "_overload_func", None)) == (stub, implement), moved(
        "hashing.py", "overload"
    )
    numba.njit(lambda: stub(1))()
    assert getattr(template, "_impl_cache", None), moved("dispatchers.py", "an overload's _impl_cache")
    overload_method(numba.types.Integer, "a_method_of_this_test")(implement)
    template = builtin_registry.attributes[-1]
    assert getattr(template, "_attr", None) == "a_method_of_this_test", moved("hashing.py", "overload_method")


def test_the_cache_asks_the_hooks_that_we_replace():
    """Were they renamed, setting them would do nothing, and raise nothing."""
    from numba.core.environment import Environment

    made, calls = numba.njit(lambda x: divmod(1, x)), []
    made.enable_caching()
    made._cache.flush()
    key, reduce = made._cache._index_key, made._cache._impl.reduce
    made._cache._index_key = lambda *arguments: calls.append(len(arguments)) or key(*arguments)
    made._cache._impl.reduce = lambda result: calls.append(result._reduce()[-1]) or reduce(result)
    made(1)
    assert 2 in calls, moved("dispatchers.py", "Cache._index_key(signature, codegen)")
    [last] = [call for call in calls if call != 2] or [None]
    assert isinstance(last, tuple), moved("dispatchers.py", "CacheImpl.reduce")
    assert all(isinstance(each, Environment) for each in last), moved("dispatchers.py", "CompileResult._reduce")


def test_a_rule_is_compiled_into_our_library_and_gets_no_machine_code():
    from townhall.jit.inlining import RuleCompiler

    rule = numba.njit("int64(int64)", pipeline_class=RuleCompiler, no_cpython_wrapper=True, no_cfunc_wrapper=True)
    [result] = rule(lambda x: x + 1).overloads.values()
    assert type(result.library).__module__ == RuleCompiler.__module__, moved("inlining.py", "Compiler.state.library")
    linked = result.library._get_module_for_linking()
    assert linked is result.library._shared_module, moved("inlining.py", "CodeLibrary._shared_module")
    assert "available_externally" in str(result.library._final_module), moved("inlining.py", "_optimize_final_module")


def test_the_gpu_s_global_arrays_are_made_by_the_method_that_we_replace():
    pytest.importorskip("numba_cuda")
    from numba.cuda.core.base import BaseContext
    from numba.cuda.target import CUDATargetContext

    for context in BaseContext, CUDATargetContext:
        assert "make_constant_array" in vars(context), moved("gpu.py", "make_constant_array")


def test_the_gpu_s_cache_has_the_key_that_we_replace():
    pytest.importorskip("numba_cuda")
    from numba import cuda

    made = cuda.jit(cache=True)(lambda: None)
    key = getattr(getattr(made, "_cache", None), "_index_key", None)
    assert key and len(inspect.signature(key).parameters) == 2, moved("gpu.py", "the CUDA dispatcher's _cache")
    assert "self._index_key(" in inspect.getsource(made._cache._load_overload), moved("gpu.py", "Cache._index_key")
