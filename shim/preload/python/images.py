"""The sizes of the images that a fetch decodes. step_probes.c chooses the few fetches that are looked at."""

from __future__ import annotations

from batches import pixels_of_picture, size_of
from native import emit_decoded
from watching import emit, watch, when_imported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


decoded_images: list[tuple[float, bool]] = []  # the pixels of each, and whether it is a JPEG that Pillow reads


def count_picture(picture: object) -> None:
    decoded_images.append((pixels_of_picture(picture), type(picture).__name__ in ("JpegImageFile", "MpoImageFile")))


def count_array(array: object) -> None:
    """An image has a byte for each value. Sound has more."""
    size = size_of(array) if type(array).__name__ in ("ndarray", "Tensor") else None
    if size and size.pixels and size.bytes in (size.pixels, 3 * size.pixels):
        decoded_images.append((size.pixels, False))


def tell_decoded(loader: int, samples: int) -> None:
    images = decoded_images[:]
    decoded_images.clear()
    if images and samples:
        pixels, jpegs = map(sum, zip(*images))
        emit(emit_decoded, loader=loader, samples=samples, images=len(images), jpegs=jpegs, pixels=pixels)


@when_imported("PIL.ImageFile")
def probe_pictures(module: Any) -> None:
    """This only makes room for the pixels, once draft() has had its say."""
    watch(module.ImageFile, "load_prepare", "picture")
