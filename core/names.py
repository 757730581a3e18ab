"""Objects' names, which come from file names and are shown in terminals."""


def printable_name(text: str) -> str:
    """`text` with a plain space for any kind of space, and _ for whatever cannot be printed."""
    spaced = (" " if character.isspace() else character for character in text)
    return "".join(character if character.isprintable() else "_" for character in spaced)
