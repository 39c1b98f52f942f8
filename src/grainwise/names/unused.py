"""Finds a name that is not taken."""

from collections.abc import Container


def unused(wish: str, *taken: Container[object], separator: str = " ") -> str:
    """
    >>> unused("Revenue", {"Revenue"}, {"Revenue 2"})
    'Revenue 3'
    """
    name = wish
    number = 1
    while any(name in names for names in taken):
        number += 1
        name = f"{wish}{separator}{number}"
    return name
