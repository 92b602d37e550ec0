"""Reading the text files that people write."""

from pathlib import Path

from gateway.errors import Invalid

_LARGEST = 1_000_000


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST + 1)
    except FileNotFoundError:
        raise Invalid(f"file not found: {path}") from None
    except OSError as error:
        raise Invalid(f"file {path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise Invalid(f"file {path} is not UTF-8 text; save it as UTF-8")
    if len(text) > _LARGEST:
        raise Invalid(f"file {path} is longer than {_LARGEST:,} characters; shorten it")
    return text
