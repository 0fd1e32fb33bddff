"""Bytes become the text that was saved, in whatever encoding."""

import pytest

from continuum.formats.files import BadFile, decode

WESTERN = [
    *["café", "naïve", "mañana", "voilà", "città", "crème", "Bjørn", "Zoë", "José", "£5"],
    *["È mostrato", "Größe: 5 °C", "„Gruß“", "“CAFÉ”", "It’s “fine” – really", "5 m² ± 1"],
    "São Paulo é a sede, não o Rio.",
]
OTHERS = [
    ("Zażółć gęślą jaźń", "cp1250"),
    ("Proszę pisać po polsku", "cp1250"),
    ("Příliš žluťoučký kůň úpěl ďábelské ódy", "cp1250"),
    ("Привет мир", "cp1251"),
    ("東京でデプロイします。", "cp932"),
]
UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [*((text, "cp1252") for text in WESTERN), *OTHERS, *(("Łódź", each) for each in UNICODE)],
)
def test_a_short_file_is_read_as_it_was_saved(text, encoding):
    assert decode(f"- {text}\r\n".encode(encoding), "a.md") == f"- {text}\n"


def test_one_polish_line_is_found_at_the_end_of_a_long_english_file():
    text = "- We deploy on Fridays.\n" * 20_000 + "- Hasła trzymamy w sejfie, proszę pamiętać.\n"
    assert decode(text.encode("cp1250"), "a.md") == text


@pytest.mark.parametrize(
    "text", ["\x1b[31mred\x1b[0m", "GIF89a is old", "# -*- coding: latin-1 -*-\ncafé", "🙂", ""]
)
def test_utf8_is_not_taken_for_what_it_mentions(text):
    assert decode(text.encode(), "a.md") == text


def test_utf8_that_is_cut_short_is_refused_with_its_line():
    with pytest.raises(BadFile, match="line 2: this is not UTF-8"):
        decode("- café\n- caf".encode() + b"\xc3", "a.md")


@pytest.mark.parametrize("text", ["café", "It’s fine", "Zażółć gęślą jaźń", "Привет мир", "東京へ"])
@pytest.mark.parametrize("stray", [b"don\x92t", b"caf\xe9 noir", b"a\xffb"])
def test_utf8_with_a_stray_byte_is_refused_with_its_line(text, stray):
    with pytest.raises(BadFile, match="line 2: this is not UTF-8"):
        decode(f"- {text}\n- ".encode() + stray + b"\n", "a.md")


def test_binary_data_is_refused():
    with pytest.raises(BadFile, match="not a text file"):
        decode(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "a.md")
