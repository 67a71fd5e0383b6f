"""Replaces a method of moto's, keeping the original at hand."""

import functools
from collections.abc import Callable
from typing import Any

Function = Callable[..., Any]


def wrap(owner: type, name: str, replacement: Function) -> None:
    """`replacement` takes the original function, then the method's own arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def method(*arguments: Any, **named: Any) -> Any:
        return replacement(original, *arguments, **named)

    setattr(owner, name, method)


def define(owner: type, name: str, member: object) -> None:
    setattr(owner, name, member)
