"""Turns image files into something that every provider takes."""

from base64 import b64encode
from io import BytesIO

from kenning.protocol.errors import ToolError
from kenning.protocol.messages import Image

MAX_SIDE = 1568
ROUGH_SIDE = 2 * MAX_SIDE
MAX_BYTES = 1_500_000
MAX_PIXELS = 80_000_000


def load_image(content: bytes, name: str) -> Image:
    from PIL import Image as Pillow
    from PIL import ImageOps

    try:
        with Pillow.open(BytesIO(content)) as opened:
            if opened.width * opened.height > MAX_PIXELS:
                raise ToolError(f"{name} is over the limit of {MAX_PIXELS:,} pixels.")
            kind, is_deep = opened.format or "", opened.mode.startswith("I")
            fits = max(opened.size) <= MAX_SIDE and len(content) <= MAX_BYTES
            opened.draft(None, (MAX_SIDE, MAX_SIDE))  # a JPEG is then decoded small
            opened.load()
            if not fits or is_deep or kind not in ("PNG", "JPEG"):
                # Every step after this one copies the picture.
                rough = (
                    ImageOps.contain(opened, (ROUGH_SIDE, ROUGH_SIDE), Pillow.Resampling.NEAREST)
                    if max(opened.size) > ROUGH_SIDE
                    else opened
                )
                picture = ImageOps.exif_transpose(rough)
                if is_deep:  # of 16 bits, which a plain conversion would clip to white
                    picture = picture.convert("I").point(lambda value: value * (1 / 256))
                picture = picture.convert("RGBA")
                picture.thumbnail((MAX_SIDE, MAX_SIDE))
                flat = Pillow.alpha_composite(Pillow.new("RGBA", picture.size, "white"), picture)
                # PNG keeps a screenshot's text sharp; a photograph is too large for it.
                for kind in ("PNG", "JPEG"):
                    flat.convert("RGB").save(buffer := BytesIO(), kind, quality=85)
                    if len(content := buffer.getvalue()) <= MAX_BYTES:
                        break
    except (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError) as error:
        raise ToolError(f"{name} is not a readable image. Save it as PNG or JPEG.") from error
    return Image(f"image/{kind.lower()}", b64encode(content).decode(), name)
