"""Reads the scalars of a TensorBoard event file, without TensorFlow."""

import struct
from array import array
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from activities.execution.series.points import Series, Wanted, unreadable

_HEAD = struct.Struct("<QI")
_TENSOR_TYPES = {1: ("<f4", "float_val"), 2: ("<f8", "double_val"), 3: ("<i4", "int_val")}
_TENSOR_TYPES |= {9: ("<i8", "int64_val"), 19: ("<f2", "half_val")}


def read_events(stream: IO[bytes], wanted: Wanted) -> dict[str, Series]:
    """The series by tag. A file that is cut off gives the records that are whole."""
    from google.protobuf.message import DecodeError
    from tensorboardX.proto.event_pb2 import Event

    found: dict[str, tuple[array[float], array[float]]] = {}
    tags = None if wanted is None else [tag.encode() for tag in wanted]
    for record in _records(stream):
        if tags is not None and not any(map(record.__contains__, tags)):
            continue  # Most records are other tags, and parsing is the dear part.
        try:
            event = Event.FromString(record)
        except DecodeError:
            raise unreadable("it holds a record that is no TensorBoard event") from None
        for entry in event.summary.value:
            if (wanted is None or entry.tag in wanted) and (value := _scalar(entry)) is not None:
                if (points := found.get(entry.tag)) is None:
                    points = found[entry.tag] = array("d"), array("d")
                points[0].append(event.step)
                points[1].append(value)
    return {tag: Series(np.asarray(xs), np.asarray(ys)) for tag, (xs, ys) in found.items()}


def _records(stream: IO[bytes]) -> Iterator[bytes]:
    """TFRecord's frames. TensorBoard's own reader sums each byte in Python, 20 times slower."""
    from google_crc32c import value as crc32c

    def checksum(data: bytes) -> int:
        crc: int = crc32c(data)
        return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF

    while len(head := stream.read(_HEAD.size)) == _HEAD.size:
        size, expected = _HEAD.unpack(head)
        if checksum(head[:8]) == expected and size < 1 << 31:
            if len(frame := stream.read(size + 4)) < size + 4:
                return
            if checksum(record := frame[:-4]) == int.from_bytes(frame[-4:], "little"):
                yield record
                continue
        # A crash may leave a torn record or zeros at the end. Damage before that hides steps.
        if any(block.strip(b"\0") for block in iter(lambda: stream.read(1 << 20), b"")):
            raise unreadable("it is damaged before its end, or is no TensorBoard event file")


def _scalar(entry: Any) -> float | None:
    """PyTorch writes a plain number, and TensorFlow 2 and Keras a tensor with one element."""
    kind = entry.WhichOneof("value")
    if kind == "simple_value":
        return float(entry.simple_value)
    if kind != "tensor" or entry.metadata.plugin_data.plugin_name not in ("", "scalars"):
        return None
    if (tensor := entry.tensor).dtype not in _TENSOR_TYPES:
        return None
    dtype, field = _TENSOR_TYPES[tensor.dtype]
    if content := tensor.tensor_content:
        numbers = np.frombuffer(content, dtype, len(content) // np.dtype(dtype).itemsize)
    elif field == "half_val":
        numbers = np.array(tensor.half_val).astype("<u2").view(dtype)
    else:
        numbers = np.array(getattr(tensor, field))
    return float(numbers[0]) if len(numbers) == 1 else None
