"""The board as a PDF at its true size."""

import numpy as np

from fs6d_edge.cameras.board import SQUARE_MM, SQUARES, board_picture

_PAGE_MM = (210, 279)  # within both A4 and Letter
_POINTS_PER_MM = 72 / 25.4
_SQUARE_PX = 150
_MIDDLE_GREY = 127
_TEXT_MM = 4
_TEXT_BELOW_MM = 12


def board_pdf() -> bytes:
    """One page, with the board in its middle and a line on how to print it."""
    # These are numbered from 1, and "2 0 R" refers to the second.
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        _page(),
        _drawing(),
        _image(),
    ]
    return _pdf_file(objects)


def _page() -> bytes:
    width, height = np.multiply(_PAGE_MM, _POINTS_PER_MM)
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
    return (
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {width:.2f} {height:.2f}]/Contents 4 0 R"
        f"/Resources<</Font<</Font {font}>>/XObject<</Board 5 0 R>>>>>>"
    ).encode()


def _drawing() -> bytes:
    width, height = np.multiply(SQUARES, SQUARE_MM)
    left, bottom = np.subtract(_PAGE_MM, (width, height)) / 2
    advice = f"Print at 100%. The board must be {width:.0f} mm wide. Keep it flat."
    use_millimetres = f"{_POINTS_PER_MM:.5f} 0 0 {_POINTS_PER_MM:.5f} 0 0 cm"
    write_advice = f"BT /Font {_TEXT_MM} Tf {left} {bottom - _TEXT_BELOW_MM} Td ({advice}) Tj ET"
    draw_board = f"{width} 0 0 {height} {left} {bottom} cm /Board Do"
    return _stream("", f"{use_millimetres} {write_advice} {draw_board}".encode())


def _image() -> bytes:
    is_white = board_picture(_SQUARE_PX) > _MIDDLE_GREY
    height, width = is_white.shape
    entries = f"/Subtype/Image/Width {width}/Height {height}/ImageMask true"
    return _stream(entries, np.packbits(is_white, axis=1).tobytes())


def _stream(entries: str, data: bytes) -> bytes:
    return f"<<{entries}/Length {len(data)}>>\nstream\n".encode() + data + b"\nendstream"


def _pdf_file(objects: list[bytes]) -> bytes:
    """The objects, and then the table of where each starts. Its row 0 is always unused."""
    rows = len(objects) + 1
    body = b"%PDF-1.4\n"
    table = b"xref\n0 %d\n0000000000 65535 f \n" % rows
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    trailer = b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (rows, len(body))
    return body + table + trailer
