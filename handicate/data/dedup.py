"""Near-duplicate detection by MinHash. A signature outlives its text, and cannot give it back."""

import base64
from collections.abc import Iterable

import numpy as np
import xxhash
from datasketch import MinHash, MinHashLSH

from handicate.text import words

# Stores hold signatures, so the permutations, the scheme, the hash and the shingle size are part of their format.
PERMUTATIONS, SHINGLE = 128, 3
SIMILARITY = 0.8


class Deduplicator:
    def __init__(self, seen: Iterable[str] = ()) -> None:
        self._blank = MinHash(PERMUTATIONS, seed=1, hashfunc=xxhash.xxh32_intdigest, scheme="affine32")
        # 21 bands of 6 propose 99.8% of pairs at the threshold. Each proposal is then checked.
        self._index = MinHashLSH(num_perm=PERMUTATIONS, params=(21, 6))
        self._known: list[MinHash] = []
        for signature in seen:
            sketch = self._blank.copy()
            sketch.hashvalues[:] = np.frombuffer(base64.b64decode(signature), dtype="<u4")
            self._add(sketch)

    def _add(self, sketch: MinHash) -> None:
        self._index.insert(len(self._known), sketch)
        self._known.append(sketch)

    def admit(self, text: str) -> str | None:
        """Remember a new text and return its signature. None for a near-duplicate."""
        found = words(text)
        sketch = self._blank.copy()
        starts = range(max(1, len(found) - SHINGLE + 1))
        sketch.update_batch([" ".join(found[start : start + SHINGLE]).encode() for start in starts])
        if any(sketch.jaccard(self._known[key]) >= SIMILARITY for key in self._index.query(sketch)):
            return None
        self._add(sketch)
        return base64.b64encode(sketch.hashvalues.astype("<u4").tobytes()).decode()
