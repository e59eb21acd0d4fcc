import numpy as np
import pytest
from PIL import Image

from crackfly.base.errors import CrackflyError
from crackfly.base.images import find_images, list_images, read_colour, read_grey, write_image

PICTURE = np.random.default_rng(0).integers(0, 256, (24, 32), dtype=np.uint8)


@pytest.mark.parametrize(
    "stored",
    [PICTURE, np.dstack([PICTURE] * 3), PICTURE.astype(np.uint16) * 257, PICTURE.astype(np.uint16) * 16],
    ids=["grey", "colour", "16-bit", "12 bits of 16"],
)
def test_any_depth_reads_as_the_same_grey(tmp_path, stored):
    write_image(tmp_path / "стена 壁.png", stored)
    assert abs(read_grey(tmp_path / "стена 壁.png").astype(int) - PICTURE).max() <= 1


def test_a_rotated_photograph_is_read_upright(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(PICTURE)).save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(read_grey(tmp_path / "turned.png"), PICTURE)


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_a_file_cut_short_is_refused(tmp_path, suffix):
    path = tmp_path / f"cut{suffix}"
    write_image(path, PICTURE)
    path.write_bytes(path.read_bytes()[:600])
    with pytest.raises(CrackflyError, match="cut short"):
        read_grey(path)


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_too_many_pixels_are_refused_before_decoding(tmp_path):
    (tmp_path / "vast.pgm").write_bytes(b"P5 13000 13000 255\n")
    with pytest.raises(CrackflyError, match="150 million pixels"):
        read_grey(tmp_path / "vast.pgm")


def test_a_folder_gives_its_images_in_natural_order_without_strays(tmp_path):
    for name in ("10.png", "2.JPG", "._2.JPG", "Thumbs.db", "notes.txt"):
        (tmp_path / name).touch()
    assert [path.name for path in find_images([tmp_path])] == ["2.JPG", "10.png"]


def test_no_picture_in_a_folder_is_passed_over_in_silence(tmp_path, caplog):
    (photos := tmp_path / "photos").mkdir()
    for name in ("a.avif", "b.gif", "c.jp2", ".d.png"):
        Image.fromarray(PICTURE).save(photos / name)
    for name in ("e.DNG", "f"):
        Image.fromarray(PICTURE).save(photos / name, "TIFF")
    write_image(tmp_path / "elsewhere" / "g.png", PICTURE)
    (photos / "linked").symlink_to(tmp_path / "elsewhere")
    (photos / "loop").symlink_to(photos)
    (photos / "notes.txt").write_text("north wall")
    images, left_out = list_images([photos])
    assert [file.name for file in images] == ["a.avif", "b.gif", "c.jp2", "g.png"]
    assert all(abs(read_grey(file).astype(int) - PICTURE).mean() < 8 for file in images)
    assert [file.name for file in left_out] == [".d.png", "e.DNG", "f"]
    assert find_images([photos]) == images
    assert "e.DNG: it is a DNG file" in caplog.text


def test_colour_is_read_upright_in_opencvs_order(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    red = np.dstack([PICTURE, 0 * PICTURE, 0 * PICTURE])
    Image.fromarray(np.rot90(red)).save(tmp_path / "turned.png", exif=exif)
    np.testing.assert_array_equal(read_colour(tmp_path / "turned.png"), red[..., ::-1])
