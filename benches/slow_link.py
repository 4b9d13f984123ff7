"""A loopback relay that delays what passes through it, as a distant server would."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress


async def delay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, seconds: float) -> None:
    """Delays each piece by itself, so that the link has latency but keeps its bandwidth."""
    clock = asyncio.get_running_loop().time
    in_flight: asyncio.Queue[tuple[float, bytes]] = asyncio.Queue(256)

    async def receive() -> None:
        with suppress(ConnectionError):
            while piece := await reader.read(1 << 20):
                await in_flight.put((clock() + seconds, piece))
        await in_flight.put((clock() + seconds, b""))

    receiving = asyncio.create_task(receive())
    with suppress(ConnectionError):
        while True:
            due, piece = await in_flight.get()
            await asyncio.sleep(due - clock())
            if not piece:
                break
            writer.write(piece)
            await writer.drain()
    receiving.cancel()
    writer.close()


@contextmanager
def slow_link(port: int, round_trip: float) -> Iterator[str]:
    """Gives a port on 127.0.0.1 that leads to `port`, with this many seconds for a round trip."""

    async def relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port, limit=1 << 20)
        await asyncio.gather(
            delay(reader, far_writer, round_trip / 2), delay(far_reader, writer, round_trip / 2)
        )

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(relay, "127.0.0.1", 0, limit=1 << 20))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    try:
        yield str(server.sockets[0].getsockname()[1])
    finally:
        loop.call_soon_threadsafe(server.close)
