"""The reader of ZeroMQ's wire format, against ZeroMQ itself and against anything that a kernel may send."""

import asyncio
import json

import pytest
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st
from jupyter_client.session import DELIM

from grader.execution.client.channels import Channel, KernelLost

BUFFERS = st.lists(st.binary(max_size=8) | st.sampled_from([254, 255, 256, 70_000]).map(bytes), max_size=4)


def message(kind, buffers):
    return [
        b"topic",
        DELIM,
        b"",
        *(json.dumps(each).encode() for each in ({"msg_type": kind}, {}, {}, {"a": 1})),
        *buffers,
    ]


def framed(frames):
    sizes = [bytes([0, len(each)]) if len(each) < 256 else b"\x02" + len(each).to_bytes(8) for each in frames]
    flagged = [bytes([each[0] | (at < len(frames) - 1)]) + each[1:] for at, each in enumerate(sizes)]
    return b"".join(head + frame for head, frame in zip(flagged, frames, strict=True))


def read_from(chunks, allowance):
    """The messages, and why there was no other."""

    async def read():
        channel, found = Channel(asyncio.StreamReader(), None, allowance), []

        async def feed():
            for each in chunks:
                channel.reader.feed_data(each)
                await asyncio.sleep(0)
            channel.reader.feed_eof()

        feeding = asyncio.ensure_future(feed())
        with pytest.raises(KernelLost) as lost:
            while True:
                found.append(await channel.get_msg())
        await feeding
        return found, lost.value.stop

    return asyncio.run(read())


@settings(max_examples=30)
@given(st.lists(BUFFERS, min_size=1, max_size=3))
def test_it_talks_with_zeromq_both_ways(messages):
    async def talk(router, address):
        channel = Channel(*await asyncio.open_connection(*address), 10**7)
        await channel.greet(b"DEALER")
        for buffers in messages:
            channel.send(message("hello", buffers))
            await channel.writer.drain()
            sender, *frames = await asyncio.to_thread(router.recv_multipart)
            assert frames == message("hello", buffers)
            router.send_multipart([sender, *frames])
            assert await channel.get_msg() == {
                "msg_type": "hello",
                "parent_header": {},
                "content": {"a": 1},
                "buffers": buffers,
            }
        channel.writer.close()

    with zmq.Context() as context, context.socket(zmq.ROUTER) as router:
        router.linger, router.rcvtimeo = 0, 60_000
        asyncio.run(talk(router, ("127.0.0.1", router.bind_to_random_port("tcp://127.0.0.1"))))


@given(st.lists(BUFFERS, max_size=4), st.data())
def test_however_the_stream_is_cut_it_gives_the_whole_messages_and_no_part_of_one(messages, data):
    streams = [framed(message("hello", each)) for each in messages]
    stream = b"".join(streams)
    *cuts, end = sorted(data.draw(st.lists(st.integers(0, len(stream)), min_size=1, max_size=6)))
    chunks = [stream[start:stop] for start, stop in zip([0, *cuts], [*cuts, end], strict=True)]
    whole = [each for at, each in enumerate(messages) if len(b"".join(streams[: at + 1])) <= end]
    found, stop = read_from(chunks, 10**7)
    assert ([each["buffers"] for each in found], stop) == (whole, "crash")


@given(
    BUFFERS, st.lists(st.tuples(st.integers(0, 90), st.integers(0, 255)), min_size=1, max_size=3), st.integers(0, 9000)
)
def test_damage_gives_a_message_or_a_lost_kernel_and_never_more_than_the_allowance(buffers, damage, allowance):
    stream = bytearray(framed(message("hello", buffers)) * 3)
    for at, byte in damage:
        stream[at] = byte
    found, stop = read_from([bytes(stream)], allowance)
    assert stop in ("crash", "output")
    assert sum(len(one) for each in found for one in each["buffers"]) <= allowance
    assert all(isinstance(each["content"], dict) and isinstance(each["parent_header"], dict) for each in found)


@pytest.mark.parametrize("stream", [b"\x02" + (2**63).to_bytes(8), b"\x01\x00" * 100_000], ids=["huge", "endless"])
def test_a_frame_is_refused_by_its_size_and_empty_ones_by_their_number(stream):
    assert read_from([stream], 10**6) == ([], "output")
