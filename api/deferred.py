"""Methods that live in modules of their own."""

from importlib import import_module
from typing import Any


class Deferred:
    """A method that is the function of the same name in a module, which is imported on first use."""

    def __init__(self, module: str) -> None:
        self._module = module

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type) -> Any:
        return getattr(import_module(f"lamperti.{self._module}"), self._name).__get__(instance, owner)
