"""Dates and authors in a query."""

from datetime import UTC, datetime

import pytest

from continuum.search import traits
from continuum.text import dates


def days(query):
    first, last = (datetime(year, 6, 1, tzinfo=UTC).timestamp() for year in (2022, 2023))
    spans = dates.named(query, first, last)
    return [(f"{datetime.fromtimestamp(a, UTC):%F}", round((b - a) / 86400)) for a, b in spans]


@pytest.mark.parametrize(
    "query", ["on 8 May, 2023", "May 8th 2023", "the 8th of may 2023", "2023-05-08", "8 May 2023?"]
)
def test_a_day_is_read_however_it_is_written(query):
    assert days(query) == [("2023-05-08", 1)]


def test_a_month_without_a_year_stands_for_each_year_of_the_entries():
    assert days("in February") == [("2022-02-01", 28), ("2023-02-01", 28)]


@pytest.mark.parametrize("query", ["may I march", "on 31 February 2023", "2023-13-01", "0000-01"])
def test_what_only_looks_like_a_date_is_none(query):
    assert days(query) == []


def test_an_author_is_named_in_full_or_by_a_capitalised_first_name():
    authors = ["Ana Lee", "security reviewer", "Will"]
    assert traits.named_authors("What is Ana's security policy?", authors) == ["Ana Lee"]
    assert traits.named_authors("ask the Security Reviewer", authors) == ["security reviewer"]
    assert traits.without_authors("Ana's hobbies", ["Ana Lee"]).strip() == "hobbies"
    assert traits.without_authors("Who is Ana?", ["Ana Lee"]) == "Who is Ana?"
