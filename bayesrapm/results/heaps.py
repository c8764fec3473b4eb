"""A guard on HDF5's global heaps, which hold a file's text and have no checksum.

HDF5 steps through a heap by the length that each object states. A length of zero, as a zeroed block
leaves, makes it loop for ever where Ctrl-C cannot reach.
"""

import io
import os
import struct
from collections.abc import Buffer

_SIGNATURE = b"GCOL\x01\0\0\0"
# A heap's header ends in its length. An object's also starts with its number, or 0 for free space.
_HEADER = struct.Struct("<H6xQ")
# HDF5 reads this much of a heap before it knows the length.
_FIRST_READ = 4096


class GuardedFile(io.FileIO):
    """A file for HDF5 to read, which checks each heap as it is asked for.

    Searching the file for heaps would read it twice, and could take part of an array for one.
    """

    def readinto(self, buffer: Buffer, /) -> int:
        view, start, count = memoryview(buffer).cast("B"), self.tell(), 0
        while read := super().readinto(view[count:]):  # one call reads at most 2 GB
            count += read
        if count == _FIRST_READ and view[: len(_SIGNATURE)] == _SIGNATURE:
            _, length = _HEADER.unpack_from(view)
            fits = start + length <= os.fstat(self.fileno()).st_size
            self.seek(start)
            if not (fits and _is_whole(self.read(length))):
                raise OSError(f"the text stored at byte {start:,} is broken")
            self.seek(start + count)
        return count


def _is_whole(heap: bytes) -> bool:
    """Whether its objects lead from its start to its end."""
    place = _HEADER.size
    while place + _HEADER.size <= len(heap):
        number, length = _HEADER.unpack_from(heap, place)
        # Free space counts its own header. Other objects do not, and are padded to eight bytes.
        step = _HEADER.size + (length + 7) // 8 * 8 if number else length
        if step == 0:
            return False
        place += step
    return place <= len(heap)
