"""The lab's drawings and photographs, re-encoded: no metadata or script reaches the report."""

import base64
import io
import shutil
import tempfile
from pathlib import Path

import typst
from PIL import Image, ImageOps

from muster_station.errors import MusterError

_LARGEST_BYTES = 50 * 2**20
_PIXELS = 1600
_WIDTH, _TALLEST = 1000, 620
_PAGE = "#set page(width: 20cm, height: auto, margin: 0pt)\n#image(sys.inputs.file, width: 100%)"


def picture(file: Path, *, is_logo: bool = False) -> str:
    """As SVG of the page's width, or of a logo's own shape. A PDF gives its first page."""
    if file.stat().st_size > _LARGEST_BYTES:
        raise MusterError(f"{file.name} is over 50 MB. Save a smaller copy.")
    try:
        is_vector = file.suffix.casefold() in (".svg", ".pdf")
        with Image.open(io.BytesIO(_drawn(file)) if is_vector else file) as opened:
            is_photograph = opened.format in ("JPEG", "MPO")
            opened.thumbnail((_PIXELS, _PIXELS))
            upright = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, RuntimeError, ValueError, Image.DecompressionBombError) as error:
        message = f"{file.name} cannot be read as a picture. Save it as PNG, JPEG, SVG or PDF."
        raise MusterError(message) from error
    flat = Image.new("RGB", upright.size, "white")
    flat.paste(upright, mask=upright)
    kind, encoded = "jpeg" if is_photograph else "png", io.BytesIO()
    flat.save(encoded, kind, quality=85)
    height = _WIDTH * flat.height / flat.width
    height = max(height if is_logo else min(height, _TALLEST), 0.1)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {_WIDTH} {height:.1f}">'
        f'<image width="{_WIDTH}" height="{height:.1f}" href="data:image/{kind};base64,'
        f'{base64.b64encode(encoded.getvalue()).decode()}"/></svg>'
    )


def _drawn(file: Path) -> bytes:
    # Alone in a folder, a drawing can pull in no other file.
    with tempfile.TemporaryDirectory() as folder:
        name = f"drawing{file.suffix.casefold()}"
        shutil.copyfile(file, Path(folder, name))
        Path(folder, "page.typ").write_text(_PAGE, encoding="utf-8")
        return typst.compile(
            Path(folder, "page.typ"), format="png", ppi=200, sys_inputs={"file": name}
        )
