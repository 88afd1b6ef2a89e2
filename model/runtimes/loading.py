"""Chooses and loads the runtime for a checkpoint and a device."""

import ctypes
import os
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from typing import TYPE_CHECKING, Protocol

from tokenizers import Tokenizer

from tidings.model.checkpoint import TOKENIZER, Checkpoint
from tidings.model.detection import Detection
from tidings.model.errors import ModelError, needs_extra
from tidings.model.parsing import load_parser
from tidings.model.runtimes.onnx_engine import OnnxEngine, OnnxReader
from tidings.model.runtimes.stream import StreamRuntime
from tidings.model.runtimes.taught import TaughtRuntime
from tidings.model.text import Splitter

if TYPE_CHECKING:
    from tidings.model.network.storage import Network

DEVICES = ("auto", "cpu", "cuda")
_WINDOWS_REMEMBERED = 20_000
_CHUNKS_AHEAD_OF_A_GPU = 3


class Runtime(Protocol):
    def detect(
        self, texts: Sequence[str], threshold: float, *, actual_only: bool
    ) -> list[list[Detection]]: ...


def load_runtime(
    checkpoint: Checkpoint, device: str, threads: int | None, *, first_stage: bool, int8: bool, cache: bool
) -> Runtime:
    if device not in DEVICES:
        raise ModelError(f"device must be one of {', '.join(DEVICES)}, not {device!r}")
    if threads is not None and threads < 1:
        raise ModelError(f"threads must be 1 or more, not {threads}")
    splitter = load_splitter(checkpoint)
    on_gpu = wants_gpu(device)
    cutoffs = checkpoint.cutoffs(first_stage=first_stage)
    remember = _WINDOWS_REMEMBERED if cache else 0
    if not checkpoint.architecture.runs_parser and not on_gpu:
        engine = OnnxEngine(checkpoint, cutoffs, int8=int8)
        return StreamRuntime(checkpoint, splitter, engine, threads or _usable_cores(), remember)
    with needs_extra("gpu", "a GPU" if on_gpu else "a model that runs spaCy"):
        import torch

        from tidings.model.network.storage import load_network
        from tidings.model.network.thesis import ThesisNetwork
        from tidings.model.runtimes.gpu_engine import GpuEngine
        from tidings.model.runtimes.torch_engine import choose_device
    if threads:
        torch.set_num_threads(threads)
    place = choose_device(device)
    network = load_network(checkpoint, splitter.marker_ids).to(place)
    if isinstance(network, ThesisNetwork) or checkpoint.architecture.runs_parser:
        return torch_runtime(checkpoint, splitter, network)
    bias, max_pieces = checkpoint.calibration.unseen_bias, checkpoint.architecture.max_pieces
    on_device = GpuEngine(network, bias, cutoffs, max_pieces)
    return StreamRuntime(checkpoint, splitter, on_device, _CHUNKS_AHEAD_OF_A_GPU, remember)


def load_taught_runtime(
    checkpoint: Checkpoint, trained: Runtime, device: str, threads: int | None
) -> TaughtRuntime:
    assert isinstance(trained, StreamRuntime)  # no other kind has a reader
    splitter = load_splitter(checkpoint)
    if not wants_gpu(device):
        return TaughtRuntime(
            checkpoint, splitter, OnnxReader(checkpoint, threads or _usable_cores()), trained
        )
    from tidings.model.network.storage import load_reader
    from tidings.model.runtimes.torch_engine import TorchReader, choose_device

    reader = load_reader(checkpoint, splitter.marker_ids).to(choose_device(device))
    return TaughtRuntime(checkpoint, splitter, TorchReader(reader), trained)


def torch_runtime(checkpoint: Checkpoint, splitter: Splitter, network: "Network") -> Runtime:
    from tidings.model.network.thesis import ThesisNetwork
    from tidings.model.runtimes.parsed import ParsedRuntime
    from tidings.model.runtimes.thesis import ThesisRuntime
    from tidings.model.runtimes.torch_engine import TorchEngine

    if isinstance(network, ThesisNetwork):
        return ThesisRuntime(checkpoint, splitter, network, load_parser(checkpoint.architecture.parser))
    if checkpoint.architecture.runs_parser:
        return ParsedRuntime(checkpoint, splitter, network, load_parser(checkpoint.architecture.parser))
    return StreamRuntime(checkpoint, splitter, TorchEngine(network, checkpoint.calibration.unseen_bias))


def load_splitter(checkpoint: Checkpoint) -> Splitter:
    path = checkpoint.file(TOKENIZER)
    try:
        tokenizer = Tokenizer.from_file(str(path))
    except Exception as error:  # tokenizers raises the base class
        raise ModelError(f"{path} is damaged: {error}") from error
    return Splitter(tokenizer, checkpoint.architecture.max_pieces)


def wants_gpu(device: str) -> bool:
    return device == "cuda" or (device == "auto" and _gpu_is_usable())


def _gpu_is_usable() -> bool:
    """Looks for the driver first, since importing torch takes seconds."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    if not (find_spec("torch") and find_spec("transformers")):
        return False
    import torch

    return torch.cuda.is_available()


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
