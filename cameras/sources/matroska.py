"""The least Matroska that carries a video's packets, whole and stamped, through a pipe."""

HEADER = b"\x1a\x45\xdf\xa3"
_DOCUMENT_TYPE = b"\x42\x82"
_ENDLESS_SEGMENT = b"\x18\x53\x80\x67\xff"
_INFORMATION = b"\x15\x49\xa9\x66"
_NANOSECONDS_A_TICK = b"\x2a\xd7\xb1"
_TRACKS = b"\x16\x54\xae\x6b"
_TRACK = b"\xae"
_TRACK_NUMBER = b"\xd7"
_TRACK_TYPE = b"\x83"
_CODEC = b"\x86"
_CODEC_SETUP = b"\x63\xa2"
_CLUSTER = b"\x1f\x43\xb6\x75"
_TIME = b"\xe7"
_BLOCK = b"\xa3"
_PADDING = b"\xec"

_SIZE_IN_SEVEN_BYTES = b"\x01"
_VIDEO = 1
_TICKS_A_SECOND = 1_000_000
_TRACK_ONE_AT_THE_CLUSTERS_TIME = b"\x81\0\0\0"
_PROBED_BYTES = 2048  # FFmpeg waits for so many before it looks at any


def opening(codec_id: bytes, setup: bytes = b"") -> bytes:
    """What comes before the first packet. The `setup` is FFmpeg's extradata."""
    track = _number(_TRACK_NUMBER, 1) + _number(_TRACK_TYPE, _VIDEO) + _element(_CODEC, codec_id)
    if setup:
        track += _element(_CODEC_SETUP, setup)
    return (
        _element(HEADER, _element(_DOCUMENT_TYPE, b"matroska"))
        + _ENDLESS_SEGMENT
        + _element(_INFORMATION, _number(_NANOSECONDS_A_TICK, 10**9 // _TICKS_A_SECOND))
        + _element(_TRACKS, _element(_TRACK, track))
        + _element(_PADDING, bytes(_PROBED_BYTES))
    )


def cluster(packet: bytes, seconds: float) -> bytes:
    """One packet. Its length is stated, so that a reader need not wait for the next."""
    time = _number(_TIME, max(round(seconds * _TICKS_A_SECOND), 0))
    return _element(_CLUSTER, time + _element(_BLOCK, _TRACK_ONE_AT_THE_CLUSTERS_TIME + packet))


def _number(name: bytes, value: int) -> bytes:
    return _element(name, value.to_bytes(8, "big"))


def _element(name: bytes, content: bytes) -> bytes:
    return name + _SIZE_IN_SEVEN_BYTES + len(content).to_bytes(7, "big") + content
