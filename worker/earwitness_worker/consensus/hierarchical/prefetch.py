"""A hint to the processor. With thousands of annotators, their tables outgrow its cache."""

from typing import Any, cast

import numba
from llvmlite import ir  # type: ignore[import-untyped]


def _prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start loading an array's element, by flat index, into the cache. It never changes a result."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        # For reading, into the second-level cache, as data.
        hints = [word(0), word(2), word(1)]
        builder.call(builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind), [address, *hints])

    return numba.types.void(array, index), emit


prefetch = cast(Any, numba).extending.intrinsic(_prefetch)
