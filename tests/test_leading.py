"""What leads on a dozen real tables. After a change that is meant to alter it, run this file and read the diff."""

from pathlib import Path

import pytest
from public import public

import stulong
from stulong.analysis.wording import headline, link_sentence

PINS = Path(__file__).with_name("leading")
TABLES = [
    "AER::CPS1985",
    "MASS::birthwt",
    "carData::Arrests",
    "carData::Chile",
    "carData::GSSvocab",
    "carData::TitanicSurvival",
    "datasets::Titanic",
    "datasets::UCBAdmissions",
    "mosaicData::Whickham",
    "openintro::yrbss",
    "stevedata::gss_wages",
    "survival::flchain",
]


def what_leads(name):
    analysis = stulong.analyse(public(name))
    links = analysis.links[analysis.links["reason"].isna()]
    lines = [f"Headline: {headline(row)}" for _, row in analysis.headlines.iterrows()]
    lines += [f"Link: {link_sentence(row)} [{row.explained_by}]".removesuffix(" [nan]") for _, row in links.iterrows()]
    lines += [f"Exception: {headline(row)}" for _, row in analysis.leading_exceptions.iterrows()]
    return "".join(f"{line}\n" for line in lines)


def pin_of(name):
    return PINS / f"{name.replace('::', '.')}.txt"


@pytest.mark.parametrize("name", TABLES)
def test_what_leads_is_as_pinned(name):
    assert what_leads(name) == pin_of(name).read_text("utf-8")


if __name__ == "__main__":
    for table in TABLES:
        pin_of(table).write_text(what_leads(table), "utf-8", newline="\n")
