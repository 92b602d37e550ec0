"""Large content, such as an attachment or a step's output, stored once under its SHA-256.

It goes in and out a chunk at a time, so neither memory nor any one transaction grows with its size.
"""

import asyncio
import hashlib
import tempfile
from collections.abc import AsyncIterable, AsyncIterator
from datetime import datetime
from typing import IO, Annotated

from pydantic import Field
from sqlalchemy import func, select

from gateway.store import Store, Tx
from gateway.store.tables import blob_chunks, blob_holders, blobs
from gateway.util.errors import Invalid, NotFound, StoreError
from gateway.util.fields import ANY_CASE, View

MIB = 2**20

_CHUNK = MIB
_TIME_TO_CLAIM = 3600
"""How long an upload stays if nothing refers to it."""
_CHUNKS_DROPPED_AT_ONCE = 2

Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$"), ANY_CASE]


class Blob(View):
    sha256: str
    size: int = Field(description="In bytes.")


async def put(store: Store, content: AsyncIterable[bytes], holder: str | None = None) -> Blob:
    """With no holder, it stays for an hour. Its name is known only at its end, so it goes through a file."""
    digest = hashlib.sha256()
    with tempfile.SpooledTemporaryFile(_CHUNK) as spool:
        async for piece in content:
            digest.update(piece)
            await asyncio.to_thread(_append, spool, piece)
        blob = Blob(sha256=digest.hexdigest(), size=spool.tell())
        if await store.write(_announce, blob, holder):
            return blob
        spool.seek(0)
        for number in range(_chunks_in(blob.size)):
            await store.write(_add_chunk, blob, number, await asyncio.to_thread(spool.read, _CHUNK))
    await store.write(_complete, blob)
    return blob


async def stream(store: Store, blob: Blob) -> AsyncIterator[bytes]:
    for number in range(_chunks_in(blob.size)):
        yield await store.read_with_retry(_chunk, blob, number)


async def read(store: Store, blob: Blob) -> bytes:
    """All of it at once, for a taker that cannot stream."""
    return b"".join([chunk async for chunk in stream(store, blob)])


def start(tx: Tx, blob: Blob, length: int) -> bytes:
    """Its first bytes, up to a chunk."""
    first = (blob_chunks.c.sha256 == blob.sha256, blob_chunks.c.number == 0)
    return bytes(tx.value(select(func.substr(blob_chunks.c.content, 1, length)).where(*first)) or b"")


def get(tx: Tx, sha256: str) -> Blob:
    row = tx.row(blobs.select().where(blobs.c.sha256 == sha256, blobs.c.complete))
    if row is None:
        raise Invalid(f"no file with the SHA-256 {sha256} is stored; send it to POST /v1/files first")
    return Blob(sha256=sha256, size=row.size)


def hold(tx: Tx, sha256: str, holder: str) -> Blob:
    """Keep it until the holder, an ask or a run, lets it go."""
    blob = get(tx, sha256)
    _add_holder(tx, sha256, holder)
    return blob


def held_by(tx: Tx, holder: str, sha256: str) -> Blob:
    this = (blob_holders.c.holder == holder, blob_holders.c.sha256 == sha256)
    if (row := tx.row(select(blobs).join(blob_holders).where(*this))) is None:
        raise NotFound(f"{holder} has no such file")
    return Blob(sha256=sha256, size=row.size)


def release(tx: Tx, holder: str) -> None:
    if released := tx.delete_by(blob_holders, holder=holder):
        these = blobs.c.sha256.in_([row.sha256 for row in released])
        tx.update(blobs, these, blobs.c.check_at.is_(None), check_at=tx.now)


def next_check(tx: Tx) -> datetime | None:
    due: datetime | None = tx.value(select(func.min(blobs.c.check_at)))
    return due


def drop_unheld(tx: Tx) -> None:
    """A few chunks at a time: the database keeps all that a transaction deletes at hand until it commits."""
    if (blob := tx.row(blobs.select().where(blobs.c.check_at <= tx.now))) is None:
        return
    this, its_chunks = blobs.c.sha256 == blob.sha256, blob_chunks.c.sha256 == blob.sha256
    some = select(blob_chunks.c.number).where(its_chunks).limit(_CHUNKS_DROPPED_AT_ONCE)
    if tx.has(blob_holders, sha256=blob.sha256):
        tx.update(blobs, this, check_at=None)
    elif tx.delete(blob_chunks, its_chunks, blob_chunks.c.number.in_(some)):
        tx.update(blobs, this, complete=False)
    else:
        tx.delete(blobs, this)


def _append(spool: IO[bytes], piece: bytes) -> None:
    try:
        spool.write(piece)
    except OSError as error:
        raise StoreError(
            f"cannot receive a file in {tempfile.gettempdir()}: {error.strerror}; make room there"
        ) from None


def _add_holder(tx: Tx, sha256: str, holder: str) -> None:
    if not tx.has(blob_holders, holder=holder, sha256=sha256):
        tx.insert(blob_holders, holder=holder, sha256=sha256)


def _announce(tx: Tx, blob: Blob, holder: str | None) -> bool:
    """Whether it is stored already."""
    row = tx.find(blobs, sha256=blob.sha256) or tx.insert(blobs, **dict(blob), complete=False)
    if holder:
        _add_holder(tx, blob.sha256, holder)
    else:
        tx.update_by(blobs, {"sha256": blob.sha256}, check_at=tx.after(_TIME_TO_CLAIM))
    return bool(row.complete)


def _add_chunk(tx: Tx, blob: Blob, number: int, content: bytes) -> None:
    if not tx.has(blob_chunks, sha256=blob.sha256, number=number):  # Two may send the same at once.
        tx.insert(blob_chunks, sha256=blob.sha256, number=number, content=content)


def _complete(tx: Tx, blob: Blob) -> None:
    """Unless its holder let go meanwhile, and some of it was dropped."""
    stored = tx.value(select(func.count()).where(blob_chunks.c.sha256 == blob.sha256))
    tx.update_by(blobs, {"sha256": blob.sha256}, complete=stored == _chunks_in(blob.size))


def _chunk(tx: Tx, blob: Blob, number: int) -> bytes:
    this = (blob_chunks.c.sha256 == blob.sha256, blob_chunks.c.number == number)
    if (content := tx.value(select(blob_chunks.c.content).where(*this))) is None:
        raise NotFound("that file is no longer stored")
    return bytes(content)


def _chunks_in(size: int) -> int:
    return -(-size // _CHUNK)
