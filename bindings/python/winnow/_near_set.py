"""A durable set of texts, in which nearly the same counts as the same."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from . import _native
from ._arrays import Items
from ._claim import ClaimBase
from ._errors import UnimplementedError
from ._receipts import answered_or_undone
from ._reopen import Reopenable
from ._values import Item, Path, SetTtl, number, set_name, set_ttl_seconds, url_in

if TYPE_CHECKING:
    from ._store import Store


class NearClaim(ClaimBase):
    """Holds texts while they are being worked on, as a `Claim` does. `NearSet.claim` makes one."""

    _claim: _native.Claim

    def __init__(self, texts: _native.NearSet) -> None:
        super().__init__(texts.claim())
        self._set = texts

    def add(self, text: Item, id: Item) -> bytes | None:
        """Hold a text and return None if it is new, and else the id of the one that it matches."""
        return self._hold(self._set.add_many, (text,), (id,), self._claim)[0]

    def add_many(self, texts: Items, ids: Items) -> list[bytes | None]:
        """Do as `add` does for each text."""
        return self._hold(self._set.add_many, texts, ids, self._claim)


class NearSet(Reopenable):
    """A set of texts on disk, for asking "have I seen nearly this before?".

    The similarity of two texts is the share that they have in common of all their runs of five
    words, whatever their case and punctuation. They match if an estimate of it reaches the
    threshold. The set keeps no text, but only a signature and an id for each one that was new.

    It is thread-safe. An `add` that has returned survives the death of the process, and one that
    raises has added nothing. `winnow dedupe --near` finds the same set in that folder.
    """

    _HANDLES = ("_set",)
    _owns_store = True

    def __init__(
        self,
        where: Path,
        threshold: float | None = None,
        name: str = "",
        *,
        ttl: SetTtl = ...,
        rekey: bool = False,
        sync: bool = False,
        **options: Any,  # noqa: ANN401
    ) -> None:
        """Open the set in the folder `where`, and create it if need be.

        Args:
            where: The store's folder.
            threshold: From 0.1 to 1. By default it is the set's own, or 0.8 for a new set.
            name: Which of the store's sets.
            ttl: How long after it is added a text is forgotten, or None for never.
            rekey: Let `threshold` replace another that the set has.
            sync: Make each change survive power loss too, at the cost of a wait for the disk.
            **options: Those of `winnow.open`.
        """
        from ._open import open as open_store  # Which needs this class, for `Store.near_set`.

        if url_in(where):
            raise UnimplementedError("a NearSet needs a folder, and cannot be kept at a URL")
        self._arguments = _arguments(name, threshold, ttl, sync, rekey)
        self._store, self._name = open_store(where, **options), name
        try:
            self._open_handles()
        except BaseException:
            self._store.close()
            raise
        self._watch_forks()

    @classmethod
    def _within(
        cls, store: Store, name: str, threshold: float | None, ttl: SetTtl, sync: bool, rekey: bool
    ) -> NearSet:
        near = cls.__new__(cls)
        near._store, near._name, near._owns_store = store, name, False
        near._arguments = _arguments(name, threshold, ttl, sync, rekey)
        near._open_handles()
        near._watch_forks()
        return near

    def _home(self) -> Store:
        return self._store

    def _open_handles(self) -> None:
        self._set = self._store._source.near_set(*self._arguments)

    @property
    def threshold(self) -> float:
        """The similarity from which two texts match."""
        return self._set.threshold()

    def add(self, text: Item, id: Item) -> bytes | None:
        """Add a text and return None if it is new, and else the id of the one that it matches."""
        return answered_or_undone(self._set.add_many, (text,), (id,), None)[0]

    def add_many(self, texts: Items, ids: Items) -> list[bytes | None]:
        """Do as `add` does for each text, all or nothing. Either argument may be an array."""
        return answered_or_undone(self._set.add_many, texts, ids, None)

    def find(self, text: Item) -> bytes | None:
        """Return the id of the most similar text that matches, or None. It adds nothing."""
        return self._set.find_many((text,))[0]

    def find_many(self, texts: Items) -> list[bytes | None]:
        """Do as `find` does for each text. It is faster than a loop."""
        return self._set.find_many(texts)

    def claim(self) -> NearClaim:
        """Return a claim, whose texts count as seen only once the work on them is done."""
        return NearClaim(self._set)

    def discard(self, text: Item) -> None:
        """Forget a text that was added as new. A text that only matches it forgets nothing."""
        self._set.discard(text)

    def clear(self) -> None:
        """Forget every text, and release the set's claims."""
        self._set.clear()

    def __len__(self) -> int:
        """Count the texts that were new: at once, unless some can expire."""
        return self._set.count()

    def refresh(self) -> None:
        """Bring a read-only set up to what its writer has added."""
        self._store.refresh()

    def close(self) -> None:
        """Make the changes durable, and release the folder, unless `Store.near_set` made this."""
        if self._owns_store:
            self._store.close()

    def __enter__(self) -> NearSet:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        name = f" {self._name!r} in" if self._name else ""
        return f"<winnow.NearSet{name} {self._store.path!r}>"


def _arguments(
    name: str, threshold: float | None, ttl: SetTtl, sync: bool, rekey: bool
) -> tuple[bytes, float | None, float | None, bool, bool]:
    least = None if threshold is None else number("threshold", threshold)
    return set_name(name), least, set_ttl_seconds(ttl), bool(sync), bool(rekey)
