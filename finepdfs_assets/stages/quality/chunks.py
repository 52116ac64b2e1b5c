"""The parts of a document that are scored."""

from dataclasses import dataclass

CHUNK_CHARACTERS = 10_000


@dataclass(frozen=True, slots=True)
class Chunk:
    text: str
    from_end: bool = False  # if the text exceeds a model's token limit, keep its end


def split_chunks(text: str) -> list[Chunk]:
    """Return the first `CHUNK_CHARACTERS` of `text` and, if it is longer, also the last."""
    if len(text) <= CHUNK_CHARACTERS:
        return [Chunk(text)]
    return [Chunk(text[:CHUNK_CHARACTERS]), Chunk(text[-CHUNK_CHARACTERS:], from_end=True)]
