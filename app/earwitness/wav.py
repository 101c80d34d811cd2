"""The header of a plain WAV file."""

import struct

_HEADER = struct.Struct("<4sI4s4sIHHIIHH4sI")
HEADER_BYTES = _HEADER.size
_UNKNOWN = 2**32 - 1  # the size of what is too large for the format; readers then go on to the end


def header(data_bytes: int, rate: int, channels: int, width: int, is_float: bool = False) -> bytes:
    """`width` is one sample's bytes."""
    layout = 3 if is_float else 1, channels, rate, rate * channels * width, channels * width, 8 * width
    whole, data = min(data_bytes + HEADER_BYTES - 8, _UNKNOWN), min(data_bytes, _UNKNOWN)
    return _HEADER.pack(b"RIFF", whole, b"WAVE", b"fmt ", 16, *layout, b"data", data)
