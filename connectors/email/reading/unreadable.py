class Unreadable(Exception):
    """A reply that we will not guess at. Its message is for the sender."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"That mail {cause}, so nothing was decided. Please {remedy}.")
