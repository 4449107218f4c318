"""A stand-in for a GPU: tensors compute on the CPU, say that they are on cuda:0, and refuse what CUDA refuses.

It marks the storage of each such tensor, so views and parameters follow. It holds on the thread that entered it, and
autocast follows the CPU's rules. It says nothing of real kernels, NCCL or speed.
"""

import math
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import torch
from torch.overrides import TorchFunctionMode, handle_torch_function
from torch.utils._pytree import tree_leaves

from tests.cuda import flash

CUDA, CPU = torch.device("cuda", 0), torch.device("cpu")
_PROPERTIES = {torch.Tensor.device: CUDA, torch.Tensor.is_cuda: True, torch.Tensor.is_cpu: False}
_MAY_MIX = {"copy_", "__setitem__", "expand_as", "view_as", "backward", "__set__", "_has_compatible_shallow_copy_type"}
_WAITING = {"item", "tolist", "nonzero", "__bool__", "__float__", "__int__"}


class StandIn(TorchFunctionMode):
    """A test may set `largest_tensor`, in bytes, above which memory runs out, `capability`, `memory` and
    `bytes_a_second`, and the `compiler` that stands in for Inductor.

    `operations` counts the calls that ran on the device, `waits` those that read from it, and `refusals` the times
    that memory ran out.
    """

    def __init__(self):
        super().__init__()
        self.largest_tensor = math.inf
        self.capability, self.memory, self.bytes_a_second = (9, 0), 80 * 2**30, 3e12
        self.memory_fraction, self.compiler = 1.0, "aot_eager"
        self.operations = self.waits = self.refusals = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(function, "__name__", "")
        if name == "__get__" and function.__self__ in _PROPERTIES and _is_on_device(args[0]):
            return _PROPERTIES[function.__self__]
        if name in ("to", "cpu", "cuda", "type_as"):
            return self._move(name, *args, **kwargs)
        if name == "pin_memory":
            return args[0]
        if name == "_parse_to":
            return function(*args, **kwargs)
        inputs = _tensors((args, kwargs))
        on_device = any(map(_is_on_device, inputs))
        if on_device:
            _require_possible(function, name, inputs)
        if kwargs.get("device") is not None:
            on_device = torch.device(kwargs["device"]).type == "cuda"
            kwargs = kwargs | {"device": CPU} if on_device else kwargs
        result = function(*args, **{key: value for key, value in kwargs.items() if key != "pin_memory"})
        if on_device:
            self.operations += name != "__get__"
            self.waits += name in _WAITING
            for tensor in _tensors(result):
                if not any(tensor is given for given in inputs):
                    self._allocate(tensor, limited=name not in ("__get__", "grad"))
        return result

    def _move(self, name, tensor, *args, copy=False, **kwargs):
        if name in ("cpu", "cuda"):
            device, dtype = torch.device(name), None
        elif args and isinstance(args[0], torch.Tensor):
            device, dtype = CUDA if _is_on_device(args[0]) else CPU, args[0].dtype
        else:
            device, dtype, *_ = torch._C._nn._parse_to(*args, **kwargs)
        was_there = _is_on_device(tensor)
        goes_there = device.type == "cuda" if device else was_there
        moved = tensor.to(dtype or tensor.dtype, copy=copy or was_there != goes_there)
        self.waits += was_there and not goes_there
        if goes_there:
            self._allocate(moved, limited=False)
        return moved

    def _allocate(self, tensor, limited):
        storage = tensor.untyped_storage()
        if limited and not _is_on_device(tensor) and storage.nbytes() > self.largest_tensor:
            self.refusals += 1
            raise torch.OutOfMemoryError(f"CUDA out of memory. Tried to allocate {storage.nbytes()} bytes.")
        storage.on_stand_in = True


def _tensors(values):
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


def _is_on_device(tensor):
    return not tensor.is_mkldnn and hasattr(tensor.untyped_storage(), "on_stand_in")


def _require_possible(function, name, inputs):
    if name in ("numpy", "__array__"):
        raise TypeError("can't convert cuda:0 device type tensor to numpy")
    if "mkl" in name or "mkl" in getattr(function, "_qualified_op_name", ""):
        raise RuntimeError(f"{name} runs only on a CPU")
    may_mix = name in _MAY_MIX or (name == "__getitem__" and _is_on_device(inputs[0]))
    if not may_mix and any(tensor.dim() and not _is_on_device(tensor) for tensor in inputs):
        raise RuntimeError(f"Expected all tensors to be on the same device, in {name}")


def _compile_with(gpu, real_compile):
    def compile_as_one_kernel(function, options, **named):
        """Dynamo would trace into the stand-in, so the compiled function is one operation to it, on a plain CPU."""
        compiled = real_compile(function, backend=gpu.compiler, **named)

        def on_the_cpu(*args):
            with pytest.MonkeyPatch.context() as patch:
                patch.setattr(torch.cuda, "is_available", lambda: False)
                return compiled(*args)

        return lambda *args: handle_torch_function(on_the_cpu, _tensors(args), *args)

    return compile_as_one_kernel


@contextmanager
def pretend_cuda():
    gpu, start_autocast = StandIn(), torch.autocast.__init__
    answers = {
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "get_device_capability": lambda device=None: gpu.capability,
        "get_device_properties": lambda device=None: SimpleNamespace(
            total_memory=gpu.memory, memory_bus_width=4, memory_clock_rate=gpu.bytes_a_second / 1000
        ),
        "is_bf16_supported": lambda including_emulation=True: including_emulation or gpu.capability >= (8, 0),
        "is_current_stream_capturing": lambda: False,
        "synchronize": lambda device=None: None,
        "mem_get_info": lambda device=None: (gpu.memory, gpu.memory),
        "memory_allocated": lambda device=None: 0,
        "memory_reserved": lambda device=None: 0,
        "get_per_process_memory_fraction": lambda device=None: gpu.memory_fraction,
        "set_per_process_memory_fraction": lambda fraction, device=None: setattr(gpu, "memory_fraction", fraction),
    }
    flash.register()
    with pytest.MonkeyPatch.context() as patch, gpu:
        for name, answer in answers.items():
            patch.setattr(torch.cuda, name, answer)
        patch.setattr(torch, "compile", _compile_with(gpu, torch.compile))
        patch.setattr(
            torch.autocast,
            "__init__",
            lambda self, device_type, *more, **named: start_autocast(self, "cpu", *more, **named),
        )
        yield gpu
