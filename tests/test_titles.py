import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wikimkg.titles import full_title, split_title, unescape, words


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Alien  (1979) ", ("Alien", 1979)),
        ("Avatar ", ("Avatar", None)),
        ("1917", ("1917", None)),
        ("Blade Runner 2049 (2017)", ("Blade Runner 2049", 2017)),
        ("Akira ()", ("Akira", None)),
        ("Outbreak (1995", ("Outbreak", 1995)),
        ("The Witch (2015 film)", ("The Witch", 2015)),
        ("Why Him%3F (2016)", ("Why Him?", 2016)),
        ("100% Wolf (2020)", ("100% Wolf", 2020)),
        ("Birdman or (The Unexpected Virtue of Ignorance)", ("Birdman or (The Unexpected Virtue of Ignorance)", None)),
    ],
)
def test_split_title(name, expected):
    assert split_title(name) == expected


@settings(derandomize=True, database=None)
@given(st.from_regex(r"[A-Za-z0-9(:'!]+( [A-Za-z0-9)]+){0,3}", fullmatch=True), st.integers(1890, 2099))
def test_a_written_title_splits_back(title, year):
    assert split_title(full_title(title, year)) == (title, year)


def test_words_ignore_case_accents_and_punctuation():
    assert words("Léon & Bridget\u2019s: DIARY!") == words("leon and bridgets diary")


def test_only_whole_entities_are_decoded():
    assert unescape("&quot;cut&copy&quot;") == '"cut&copy"'
