"""Read and write zstd frames with the settings the harness uses."""

import sys
from collections.abc import Iterator

from .. import wheels

ZSTANDARD = "0.26.0"


class Frames:
    def __init__(self) -> None:
        folder = f"zstandard-{ZSTANDARD}-{sys.implementation.cache_tag}"
        zstandard = wheels.imported("zstandard", wheels.installed(f"zstandard=={ZSTANDARD}", folder))
        self._compressor = zstandard.ZstdCompressor(level=3, write_checksum=True)
        self._decompressor = zstandard.ZstdDecompressor()

    def encode(self, text: bytes) -> bytes:
        """One frame. Streamed, so that like the harness's it declares no content size."""
        stream = self._compressor.compressobj()
        return bytes(stream.compress(text) + stream.flush())

    def decode(self, log: bytes) -> Iterator[bytes]:
        """The text of each frame."""
        while log:
            stream = self._decompressor.decompressobj()
            yield stream.decompress(log)
            log = stream.unused_data
