"""Near-duplicate detection by MinHash. A signature outlives its text, and cannot give it back."""

import base64
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from handicate.data.shingles import Shingles, shingled

# Stores hold signatures, so these are part of their format. They are those of datasketch's `affine32` with seed 1.
PERMUTATIONS = 128
_DRAWS = np.random.RandomState(1)
_SLOPES = _DRAWS.randint(0, 1 << 31, PERMUTATIONS, dtype=np.uint32) * 2 + 1
_OFFSETS = _DRAWS.randint(0, 1 << 32, PERMUTATIONS, dtype=np.uint32)
SIMILARITY = 0.8
BANDS = 21
ROWS = 6
"""Signatures that agree on all rows of some band are compared. That finds 99.8% of the pairs at the threshold."""
MAX_PER_BAND = 32
"""Pages made from one template share bands without being duplicates. Comparing them all would be quadratic."""
_MIXERS = np.random.default_rng(0).integers(1 << 64, size=(BANDS, ROWS), dtype=np.uint64) | np.uint64(1)
Hashes = NDArray[np.uint32]


def _minhash(shingles: list[int]) -> Hashes:
    """The MinHash signature that datasketch computes, in half its time, and without its import of scipy."""
    mixed = np.array(shingles, dtype=np.uint32)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35), (16, 1)):  # MurmurHash3's finalizer
        mixed ^= mixed >> shift
        mixed *= factor
    permuted = mixed[:, None] * _SLOPES
    permuted += _OFFSETS
    least: Hashes = permuted.min(axis=0).astype("<u4")
    return least


def _band_keys(signatures: Hashes) -> NDArray[np.uint64]:
    """One number for each band of a signature, or of each row of signatures."""
    bands = signatures[..., : BANDS * ROWS].reshape(*signatures.shape[:-1], BANDS, ROWS)
    keys: NDArray[np.uint64] = np.einsum("...br,br->...b", bands, _MIXERS)
    return keys


def _unpack(signatures: bytes) -> Hashes:
    """Signatures that lie end to end, as one row each."""
    return np.frombuffer(signatures, dtype="<u4").reshape(-1, PERMUTATIONS)


class Deduplicator:
    """Tells new texts from near-duplicates of those seen in earlier rounds or admitted in this one.

    Every round loads all earlier signatures. They go into sorted arrays, which costs far less than a dict.
    """

    def __init__(self, seen: Iterable[str] = ()) -> None:
        self._seen = _unpack(b"".join(map(base64.b64decode, seen)))
        keys = _band_keys(self._seen).ravel()
        order = keys.argsort()
        self._keys = keys[order]
        self._owners = order // BANDS
        """For each of `_keys`, the row of `_seen` that it came from."""
        self._admitted: dict[int, bytes] = {}
        """By band, the signatures that have it, end to end."""

    def _earlier(self, keys: NDArray[np.uint64]) -> Iterator[bytes]:
        """The signatures of earlier rounds that share a band."""
        if not len(self._keys):
            return
        starts = self._keys.searchsorted(keys, "left").tolist()
        ends = self._keys.searchsorted(keys, "right").tolist()
        for start, end in zip(starts, ends, strict=True):
            if start < end:
                oldest = np.sort(self._owners[start:end])[:MAX_PER_BAND]
                yield self._seen[oldest].tobytes()

    def admit(self, text: str | Shingles) -> str | None:
        """Remember a new text and return its signature. None for a near-duplicate."""
        hashes = _minhash(shingled(text).hashes)
        keys = _band_keys(hashes)
        signature = hashes.tobytes()
        bands = dict.fromkeys(keys.tolist(), signature)
        shared = {key: self._admitted[key] for key in bands.keys() & self._admitted.keys()}
        candidates = b"".join([*shared.values(), *self._earlier(keys)])
        if candidates:
            agreeing = (_unpack(candidates) == hashes).sum(axis=1)
            if agreeing.max() >= SIMILARITY * PERMUTATIONS:
                return None
        room = MAX_PER_BAND * len(signature)
        for key, known in shared.items():
            bands[key] = (known + signature)[:room]
        self._admitted |= bands
        return base64.b64encode(signature).decode()
