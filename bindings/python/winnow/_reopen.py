"""Opening a read-only or shared store again in another process, after a fork or from a pickle.

An object's handles to the engine mean nothing there. So stand-ins take their place, and the first
use of one opens them anew. A process that never uses the object pays nothing, and neither does any
later call.
"""

from __future__ import annotations

import copy
import os
import threading
import weakref
from typing import TYPE_CHECKING, Any, ClassVar

from ._errors import ClosedError

if TYPE_CHECKING:
    from ._store import Store

# By their ids, since a mapping has no hash.
_reopenables: weakref.WeakValueDictionary[int, Reopenable] = weakref.WeakValueDictionary()
_opening = threading.RLock()


class Reopenable:
    """The base of a store, and of what is opened inside one."""

    _HANDLES: ClassVar[tuple[str, ...]]  # The attributes that `_open_handles` sets.
    _UNPICKLED: ClassVar[tuple[str, ...]] = ()  # Any others that a copy does without.
    _closed = False

    def _home(self) -> Store | None:
        """The store that it is, or is inside. None for one at a URL."""
        raise NotImplementedError

    def _open_handles(self) -> None:
        raise NotImplementedError

    def _can_reopen(self) -> bool:
        return (home := self._home()) is not None and home._reopen is not None

    def _watch_forks(self) -> None:
        if self._can_reopen():
            _reopenables[id(self)] = self

    def _has_handles(self) -> bool:
        return type(getattr(self, self._HANDLES[0])) is not _StandIn

    def _forget_handles(self) -> None:
        for name in self._HANDLES:
            setattr(self, name, _StandIn(self, name))

    def _check_not_closed(self) -> None:
        if self._closed:
            raise ClosedError(f"the {type(self).__name__} is closed")

    def __reduce__(self) -> tuple[Any, ...]:
        if not self._can_reopen():
            raise TypeError(
                f"a {type(self).__name__} cannot be pickled or copied unless it is read-only or "
                "was opened with shared=True; for a URL, open that in each process"
            )
        self._check_not_closed()
        left_out = self._HANDLES + self._UNPICKLED
        state = {name: value for name, value in vars(self).items() if name not in left_out}
        return _unopened, (type(self),), state

    def __copy__(self) -> Reopenable:
        return copy.deepcopy(self)  # So that closing one leaves the other's store open.


class _StandIn:
    """Acts as one handle of `owner`, which it first has opened."""

    def __init__(self, owner: Reopenable, name: str) -> None:
        self._owner, self._name = owner, name

    def _handle(self) -> Any:  # noqa: ANN401
        with _opening:
            if getattr(self._owner, self._name) is self:
                self._owner._check_not_closed()
                self._owner._watch_forks()
                self._owner._open_handles()
        return getattr(self._owner, self._name)

    def __getattribute__(self, name: str) -> Any:  # noqa: ANN401
        # That includes __class__, so isinstance sees the handle too.
        is_own = name in ("_owner", "_name", "_handle")
        return super().__getattribute__(name) if is_own else getattr(self._handle(), name)

    def __call__(self, *arguments: object) -> Any:  # noqa: ANN401
        return self._handle()(*arguments)


def _unopened(kind: type[Reopenable]) -> Reopenable:
    made = kind.__new__(kind)
    made._forget_handles()
    return made


def _forget_inherited_handles() -> None:
    global _opening
    _opening = threading.RLock()  # Another thread may have held it.
    inherited = [
        each
        for each in _reopenables.values()
        if (home := each._home()) is not None and home._is_inherited()
    ]
    for each in inherited:
        each._forget_handles()


os.register_at_fork(after_in_child=_forget_inherited_handles)
