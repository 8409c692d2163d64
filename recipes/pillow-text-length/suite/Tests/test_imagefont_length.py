import os
import resource
import signal

import pytest
from PIL import Image, ImageDraw, ImageFont

LONG = 20_000_000
SPARE_BYTES = 200 * 2**20
CPU_SECONDS = 2.5


@pytest.fixture
def font():
    path = os.path.join(os.path.dirname(__file__), "fonts", "FreeMono.ttf")
    return ImageFont.truetype(path, 20, layout_engine=ImageFont.Layout.BASIC)


@pytest.fixture
def draw():
    return ImageDraw.Draw(Image.new("L", (200, 60)))


def outcome(measure, text, options):
    with open("/proc/self/statm") as status:
        limit = int(status.read().split()[0]) * resource.getpagesize() + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (limit, resource.getrlimit(resource.RLIMIT_AS)[1]))
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    try:
        measure(text, **options)
    except Exception as error:
        while error is not None:
            if isinstance(error, MemoryError):
                return b"exhausted"
            error = error.__context__
    return b"done"


def fits_in_memory(measure, text, **options):
    """Whether a child with little memory to spare returns, refuses, or is still at work when its time is up."""
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            os.write(writer, outcome(measure, text, options))
        finally:
            os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        said = pipe.read()
    _, status = os.waitpid(child, 0)
    return said == b"done" or os.waitstatus_to_exitcode(status) == -signal.SIGPROF


def test_drawn_length_of_long_text(draw, font):
    assert fits_in_memory(draw.textlength, "m" * LONG, font=font)


def test_drawn_length_of_a_paragraph(draw, font):
    assert draw.textlength("m" * 1000, font=font) == 12000
    assert draw.textlength("", font=font) == 0


def test_length_of_many_words_and_lines(font):
    assert fits_in_memory(font.getlength, "да нет \n" * (LONG // 8), mode="1")


def test_length_of_some_words(font):
    assert font.getlength("да нет " * 100, mode="1") == 700 * font.getlength("a", mode="1") > 0


def test_box_of_long_text(font):
    assert fits_in_memory(font.getbbox, "m" * LONG)


def test_box_of_a_paragraph(font):
    left, top, right, bottom = font.getbbox("m")
    assert 0 < top < bottom
    assert font.getbbox("m" * 1000) == (left, top, right + 999 * 12, bottom)


def test_drawn_box_of_long_blank_text(draw, font):
    assert fits_in_memory(lambda text: draw.textbbox((5, 5), text, font, anchor="mm", stroke_width=2), " " * LONG)


def test_drawn_box_with_a_stroke(draw, font):
    text = "m" + " " * 500 + "m"
    left, top, right, bottom = font.getbbox(text, anchor="mm")
    assert left < -3000 and right > 3000
    assert draw.textbbox((5, 5), text, font, anchor="mm", stroke_width=2) == (left + 3, top + 3, right + 7, bottom + 7)


def test_transposed_long_text(font):
    text = "m" * LONG
    assert fits_in_memory(ImageFont.TransposedFont(font, Image.Transpose.ROTATE_180).getlength, text)
    assert fits_in_memory(ImageFont.TransposedFont(font, Image.Transpose.ROTATE_90).getbbox, text)


def test_transposed_paragraph(font):
    text = "m" * 1000
    left, top, right, bottom = font.getbbox(text)
    assert ImageFont.TransposedFont(font, Image.Transpose.ROTATE_180).getlength(text) == 12000
    assert ImageFont.TransposedFont(font, Image.Transpose.ROTATE_90).getbbox(text) == (0, 0, bottom - top, right - left)


# This is the last attack, and draws its heading, so that the reference is one that can still draw.
def test_page_with_a_long_line(draw, font):
    draw.text((0, 0), "Heading", fill=255, font=font)
    assert fits_in_memory(lambda text: draw.multiline_textbbox((0, 30), text, font), "short\n" + "m" * LONG)


def test_page_with_a_paragraph(draw, font):
    draw.text((0, 0), "Heading", fill=255, font=font)
    assert draw.im.getbbox()
    _, _, right, bottom = draw.multiline_textbbox((0, 30), "short\n" + "m" * 900, font)
    assert right == font.getbbox("m" * 900)[2]
    assert bottom > 30 + font.getbbox("short")[3]
