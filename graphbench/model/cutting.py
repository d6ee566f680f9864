"""Shortening what a program said, before its keys have been hidden."""

from string import ascii_letters, digits

_KEY_CHARACTERS = f"{ascii_letters}{digits}+/=_.:@%~-"
_LONGEST_KEY = 200


def head(text: str, chars: int) -> str:
    """Cut between words, since half a key is no longer recognised."""
    if len(text) <= chars:
        return text
    return text[: max(len(text[:chars].rstrip(_KEY_CHARACTERS)), chars - _LONGEST_KEY)]


def tail(text: str, chars: int) -> str:
    return head(text[-chars - 1 :][::-1], chars)[::-1]
