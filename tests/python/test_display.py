"""What a notebook shows of sources and batches."""

import base64
import io
import struct
import sys
import zlib
from html.parser import HTMLParser

import numpy as np
import pytest
import torch
from PIL import Image

import croupier
from croupier import _display

MARKUP = '<script>alert("x")</script><img src=x onerror=y> &amp; $a$'


class Page(HTMLParser):
    """The tables of some HTML by caption, which is checked to have only harmless tags."""

    def __init__(self, html):
        super().__init__()
        self.tables, self.images, self._text = {}, [], ""
        self.feed(html)
        self.close()
        assert "tex2jax_ignore" in html

    def handle_starttag(self, tag, attributes):
        plain = ("div", "table", "caption", "thead", "tbody", "tr", "th", "td", "i", "br", "img")
        assert tag in plain
        assert {name for name, _ in attributes} <= {"class", "style", "alt", "src"}
        if tag == "img":
            kind, data = dict(attributes)["src"].split(",")
            assert kind == "data:image/png;base64"
            self.images.append(np.asarray(Image.open(io.BytesIO(base64.b64decode(data)))))
        elif tag == "tr":
            self.rows.append([])
        elif tag in ("caption", "th", "td"):
            self._text = ""
        elif tag == "br":
            self._text += "|"

    def handle_data(self, data):
        self._text += data

    def handle_endtag(self, tag):
        if tag == "caption":
            self.rows = self.tables[self._text] = []
        elif tag in ("th", "td"):
            self.rows[-1].append(self._text)

    def column(self, name):
        header, *rows = self.rows
        return [row[header.index(name)] for row in rows if len(row) > 1]


def shown(samples):
    return Page(_display.samples_html(samples))


def first_batch(client, data, size=100, **options):
    client.append("d", data, **options)
    return next(iter(croupier.Loader("d", size, shuffle=False)))


def encoded(pixels, format):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, format)
    return file.getvalue()


def picture(height=20, width=30):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)


def test_a_description_lists_the_properties_fields_and_labels(client):
    client.append("d", {MARKUP: np.zeros((1200, 2), np.int32)}, labels=["cat", MARKUP] * 600)
    tables = Page(client.describe("d")._repr_html_()).tables
    assert ["samples", "1,200"] in tables["dataset d"]
    assert ["has labels", "yes"] in tables["dataset d"]
    assert tables["fields"] == [["name", "type"], [MARKUP, "int32[2]"]]
    assert tables["labels"] == [["label", "name"], ["0", "cat"], ["1", MARKUP]]
    assert list(Page(client.list()[0]._repr_html_()).tables) == ["dataset d"]


def test_selections_mixtures_and_packs_show_what_they_are_made_of(client):
    client.append("d", {"tokens": [[1, 2, 3]] * 120}, labels=np.arange(120) % 60)
    client.select("d", "s", limit=120)
    labels = Page(client.describe("s")._repr_html_()).tables["labels"]
    assert labels[:2] == [["label", "samples"], ["0", "2"]] and labels[-1] == ["10 more"]

    client.mix("m", {"d": 3, "s": 1}, samples=100)
    tables = Page(client.describe("m")._repr_html_()).tables
    assert [row[:2] for row in tables["sources"][1:]] == [["d", "120"], ["s", "120"]]
    assert tables["weightings"][1] == ["0", "0.75, 0.25"]

    client.pack("d", "p", field="tokens", length=6)
    assert ["packs", "60"] in Page(client.describe("p")._repr_html_()).tables["packing"]


@pytest.mark.parametrize("tensors", [False, True])
def test_a_batch_has_a_row_for_each_sample(client, tensors):
    data = {
        MARKUP: [MARKUP, "null", None],
        "number": [1.5, None, 3.0],
        "half": torch.tensor([0.5, 1, -2], dtype=torch.bfloat16),
        "vector": np.arange(30, dtype=np.int16).reshape(3, 10),
        "tokens": [[1, 2], [], [3]],
        "words": [["a", MARKUP], [], ["b"]],
    }
    batch = first_batch(client, data, keys=[7, 2**62, 9], labels=[1, 0, 1])
    html = _display.samples_html(batch.torch() if tensors else batch)
    page = Page(html)
    assert list(page.tables) == ["3 samples, epoch 0, step 0, padding 0"]
    assert page.column("key") == ["7", str(2**62), "9"]
    assert page.column("label") == ["1", "0", "1"]
    assert page.column(MARKUP) == [MARKUP, "null", "null"]
    # A null looks unlike the word.
    assert html.count("<td>null</td>") == 1
    assert page.column("number") == ["1.5", "null", "3.0"]
    assert page.column("half") == ["0.5", "1.0", "-2.0"]
    assert page.column("vector")[0] == "0, 1, 2, 3, 4, 5, 6, 7, …|int16[10]"
    assert page.column("tokens") == ["1, 2|int64[2]", "|int64[0]", "3|int64[1]"]
    assert page.column("words")[2] == '["b"]'
    assert shown(client.get("d", [9])).column("key") == ["9"]


def test_padding_shows_at_the_end_of_a_long_batch(fill):
    fill(199)
    (batch,) = croupier.Loader("d", 100, rank=1, world_size=2)
    page = shown(batch)
    assert page.column("") == [*map(str, [*range(12), 96, 97, 98]), "99 padding"]
    assert page.rows[13] == ["84 more"]
    assert page.column("key")[-1] == str(batch.keys[-1])


def test_an_empty_batch_has_only_a_header(fill):
    fill(1)
    (batch,) = croupier.Loader("d", 1, rank=1, world_size=2, tail="exact")
    assert shown(batch).rows == [["", "key", "label", "x"]]


@pytest.mark.parametrize("tensors", [False, True])
def test_arrays_that_are_shaped_like_images_get_thumbnails(client, tensors):
    pixels = picture()
    data = {
        "hwc": pixels[None],
        "chw": pixels.transpose(2, 0, 1)[None] / np.float32(255),
        "normalized": (pixels[None] - 100.0) / 50,
        "grey": pixels[None, :, :, 0],
        "large": np.zeros((1, 640, 320, 3), np.uint8),
        "undefined": np.full((1, 8, 8), np.nan),
        "tokens": np.ones((1, 16, 16), np.int64),
    }
    batch = first_batch(client, data)
    hwc, chw, normalized, grey, large, undefined = shown(batch.torch() if tensors else batch).images
    assert all(np.array_equal(each, pixels) for each in (hwc, chw, normalized))
    assert np.array_equal(grey, pixels[:, :, 0])
    assert large.shape == (64, 32, 3) and not undefined.any()


def test_encoded_images_are_drawn_anew_and_bad_ones_are_named(client):
    png = encoded(picture(), "PNG")

    def claiming(side):
        header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
        return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]

    files = [
        png + MARKUP.encode(),
        encoded(picture(200, 400), "JPEG"),
        encoded(np.arange(600, dtype=np.uint16).reshape(20, 30) * 100, "PNG"),
        png[:200],
        claiming(10_000),
        claiming(100_000),
        b'<svg onload="alert(1)"></svg>',
    ]
    page = shown(first_batch(client, {"file": files}))
    exact, jpeg, deep = page.images
    assert np.array_equal(exact[:, :, :3], picture()) and jpeg.shape[:2] == (32, 64)
    assert (deep[0, 0], deep[10, 0], deep[-1, -1]) == (0, 128, 255)
    cells = page.column("file")
    assert cells[1].endswith("JPEG 400 × 200")
    assert cells[3] == "200 bytes, not a readable image"
    assert all(cell.endswith("too large for a thumbnail") for cell in cells[4:6])
    assert cells[6].startswith("b'<svg onload=")


def test_without_pillow_only_encoded_images_have_no_thumbnail(client, monkeypatch):
    batch = first_batch(client, {"file": [encoded(picture(), "PNG")], "array": picture()[None]})
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "PIL", None)
        html = _display.samples_html(batch)
    page = Page(html)
    assert "install Pillow" in page.column("file")[0] and len(page.images) == 1


def test_the_output_is_bounded(client):
    images = np.stack([picture(64, 64)] * 20)
    data = {"text": ["é\x1b\u202e" * 100_000] * 20} | {f"image{n}": images for n in range(30)}
    html = _display.samples_html(first_batch(client, data))
    page = Page(html)
    assert len(html) < 1_500_000 and len(page.images) == 64
    assert "7 more fields are not shown" in next(iter(page.tables))
    assert page.column("text")[0] == r"é\x1b\u202e" * 66 + r"é\x1b…"


def test_whatever_a_transform_sets_is_shown(client):
    shapes = [np.ones((8, 9), np.uint8), np.ones((9, 8), np.uint8)]
    batch = first_batch(client, {"any_shape": shapes})
    image = Image.fromarray(picture(100, 100))
    batch["images"] = [image, None]
    batch["objects"] = [{"a": "<b>"}, "\ud800"]
    batch["gradient"] = torch.ones(2, requires_grad=True)
    batch["name"] = "ab"
    batch["scale"] = 3
    page = shown(batch)
    assert [each.shape[:2] for each in page.images] == [(8, 9), (64, 64), (9, 8)]
    assert image.size == (100, 100)
    assert page.column("objects") == ["{'a': '<b>'}", r"\ud800"]
    assert page.column("gradient") == ["1.0", "1.0"]
    assert page.column("name")[0] == "one str for all samples"
    assert page.column("scale")[0] == "this int cannot be shown"
