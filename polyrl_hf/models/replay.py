"""Run a forward pass once, and then only its tensor operations.

For one token of a small model, the Python around those operations takes as long as they do. `torch.compile` and
`torch.export` remove it too, but take seconds to start, where a recording takes milliseconds.
"""

from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

from torch import Tensor
from torch.overrides import TorchFunctionMode

_RESHAPES = ("view", "reshape")
_OFTEN_IDLE = ("dropout", "to", "float")


class Replayed:
    """A function of tensors, recorded at its first call.

    Later calls must take the same branches, in the same precision, and may differ only in the number of rows, which
    is the first dimension of whatever is reshaped. What does not depend on the arguments is worked out once. A function
    under `torch.overrides.wrap_torch_function` is one operation, and so runs whole every time.
    """

    def __init__(self, function: Callable[..., Sequence[Tensor]]) -> None:
        self.function = function
        self.steps: list[tuple[Callable[..., Any], list[int], int, list[int]]] = []

    def __call__(self, *inputs: Tensor) -> Sequence[Tensor]:
        if not self.steps:
            return self._record(inputs)
        values: list[Any] = [*inputs, *self.constants]
        for operation, arguments, result, spent in self.steps:
            values[result] = operation(*[values[slot] for slot in arguments])
            for slot in spent:  # so that the next result reuses memory that is still in the processor's cache
                values[slot] = None
        return values[-1]

    def _record(self, inputs: Sequence[Tensor]) -> Sequence[Tensor]:
        with _Tape(inputs) as tape:
            outputs = self.function(*inputs)
        tape.note(_as_tuple, outputs, tuple(outputs))
        results = {result for *_, result in tape.steps}
        self.constants: list[Any] = [None if k in results else v for k, v in enumerate(tape.values)][len(inputs) :]
        last_use = {slot: result for _, arguments, result in tape.steps for slot in arguments if slot in results}
        for operation, arguments, result in tape.steps:
            self.steps.append((operation, arguments, result, [s for s in arguments if last_use.get(s) == result]))
        return outputs


class _Tape(TorchFunctionMode):
    """Every argument and result has a slot in `values`. `varying` finds those that depend on the inputs."""

    def __init__(self, inputs: Sequence[Tensor]) -> None:
        super().__init__()
        self.values: list[Any] = list(inputs)
        self.varying = {id(tensor): slot for slot, tensor in enumerate(inputs)}
        self.steps: list[tuple[Callable[..., Any], list[int], int]] = []

    def __torch_function__(self, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = operation(*args, **(kwargs or {}))
        name, arguments = operation.__name__, [*args, *(kwargs or {}).values()]
        is_tensor = isinstance(result[0] if isinstance(result, tuple) and result else result, Tensor)
        if not (is_tensor or name == "__setitem__") or not self._varies(arguments):
            return result
        if name in _RESHAPES:
            self.note(Tensor.reshape, (args[0], (-1, *result.shape[1:])), result)
        elif name not in _OFTEN_IDLE or result is not args[0]:
            self.note(partial(_by_name, operation, tuple(kwargs)) if kwargs else operation, arguments, result)
        if isinstance(result, tuple):
            for index, part in enumerate(result):
                self.note(itemgetter(index), [result], part)
        return result

    def note(self, operation: Callable[..., Any], arguments: Sequence[Any], result: Any) -> int:
        self.steps.append((operation, [self._slot(argument) for argument in arguments], slot := self._keep(result)))
        if result is not None:
            self.varying[id(result)] = slot
        return slot

    def _varies(self, value: Any) -> bool:
        return id(value) in self.varying or (isinstance(value, list | tuple) and any(map(self._varies, value)))

    def _slot(self, value: Any) -> int:
        if id(value) in self.varying:
            return self.varying[id(value)]
        return self.note(_as_tuple, value, tuple(value)) if self._varies(value) else self._keep(value)

    def _keep(self, value: Any) -> int:
        self.values.append(value)
        return len(self.values) - 1


def _as_tuple(*items: Any) -> tuple[Any, ...]:
    return items


def _by_name(operation: Callable[..., Any], names: tuple[str, ...], *values: Any) -> Any:
    return operation(*values[: -len(names)], **dict(zip(names, values[-len(names) :], strict=True)))
