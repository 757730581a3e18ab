"""The board as a PDF at its true size."""

import numpy as np

from fs6d_edge.cameras.board import SQUARE_MM, SQUARES, board_picture

_PAGE_MM = (210, 279)  # within both A4 and Letter
_SQUARE_PX, _POINTS_PER_MM = 150, 72 / 25.4


def board_pdf() -> bytes:
    picture, size = board_picture(_SQUARE_PX), np.multiply(SQUARES, SQUARE_MM)
    (left, bottom), (width, height) = (_PAGE_MM - size) / 2, np.multiply(_PAGE_MM, _POINTS_PER_MM)
    advice = f"Print at 100%. The board must be {size[0]:.0f} mm wide. Keep it flat."
    drawing = (
        f"{_POINTS_PER_MM:.5f} 0 0 {_POINTS_PER_MM:.5f} 0 0 cm "
        f"BT /Font 4 Tf {left} {bottom - 12} Td ({advice}) Tj ET "
        f"{size[0]} 0 0 {size[1]} {left} {bottom} cm /Board Do"
    )
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"
    image = f"/Subtype/Image/Width {picture.shape[1]}/Height {len(picture)}/ImageMask true"
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {width:.2f} {height:.2f}]/Contents 4 0 R"
        f"/Resources<</Font<</Font {font}>>/XObject<</Board 5 0 R>>>>>>".encode(),
        _stream("", drawing.encode()),
        _stream(image, np.packbits(picture > 127, axis=1).tobytes()),
    ]
    file, table = b"%PDF-1.4\n", b"xref\n0 6\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(file)
        file += b"%d 0 obj\n%s\nendobj\n" % (number, content)
    return file + table + b"trailer<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % len(file)


def _stream(entries: str, data: bytes) -> bytes:
    return f"<<{entries}/Length {len(data)}>>\nstream\n".encode() + data + b"\nendstream"
