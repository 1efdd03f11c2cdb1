"""A follow-up time is used or asked about, and an ordinary column stays ordinary."""

import numpy as np
import pandas as pd
import pytest
from public import public

import stulong
from stulong.analysis.timing import timing_of
from stulong.errors import DoubtError


def found(table, outcome):
    """The time that is used, or those that are asked about."""
    try:
        return timing_of(table, outcome, None, None, []).time
    except DoubtError as doubt:
        return [answer["time"] for answer in doubt.answers.values()][:-1]


@pytest.mark.parametrize(
    ("name", "outcome", "expected"),
    [
        ("survival::cancer", "status", "time"),
        ("survival::veteran", "status", "time"),
        ("survival::flchain", "death", "futime"),
        ("survival::mgus2", "pstat", "ptime"),
        ("survival::rotterdam", "recur", "rtime"),
        ("survival::transplant", "event", "futime"),
        ("KMsurv::hodg", "delta", "time"),
        ("asaur::pharmacoSmoking", "relapse", "ttr"),
        ("asaur::prostateSurvival", "status", "survTime"),
        ("MASS::Melanoma", "status", "time"),
        ("MASS::VA", "status", "stime"),
        ("medicaldata::blood_storage", "Recurrence", "TimeToRecurrence"),
        ("asaur::hepatoCellular", "Death", ["OS", "RFS"]),
        ("KMsurv::burn", "D3", ["T3"]),
        ("KMsurv::rats", "tumor", ["time"]),
        ("carData::Rossi", "arrest", ["week"]),
        ("mstate::ebmt4", "rel.s", ["rel"]),
        ("modeldata::wa_churn", "churn", ["tenure"]),
        ("survival::pbc", "ascites", None),
        ("HSAUR::respiratory", "status", None),
        ("mosaicData::KidsFeet", "birthyear", None),
        ("mlmRev::guImmun", "momWork", None),
        ("DAAG::cricketer", "dead", None),
        ("Stat2Data::Putts1", "Made", None),
        ("causaldata::nhefs", "death", None),
    ],
)
def test_a_real_table(name, outcome, expected):
    assert found(public(name), outcome) == expected


def cohort():
    rng, n = np.random.default_rng(0), 600
    lives, ends = rng.exponential(900, n), rng.uniform(300, 1200, n)
    columns = {"drug": rng.choice(["no", "yes"], n), "age": rng.integers(30, 80, n), "died": (lives < ends).astype(int)}
    return pd.DataFrame(columns), np.ceil(np.minimum(lives, ends)), rng


@pytest.mark.parametrize(
    "name",
    [
        "time",
        "Time (days)",
        "futime",
        "follow_up_months",
        "FollowUpYears",
        "OS_MONTHS",
        "Survival time",
        "person_years",
    ],
)
def test_a_follow_up_time_is_used_however_it_is_spelt(name):
    table, times, _ = cohort()
    assert found(table.assign(**{name: times}), "died") == name


@pytest.mark.parametrize("outcome", ["died", "stroke", "marital_status"])
@pytest.mark.parametrize("name", ["smoking_years", "screen_time", "illness_duration", "sleep_hours", "bedtime", "year"])
def test_an_ordinary_span_stays_ordinary_although_it_goes_with_the_outcome(name, outcome):
    table, _, rng = cohort()
    table = table.assign(**{name: rng.gamma(5, 4 - table["died"]).round()}).rename(columns={"died": outcome})
    assert timing_of(table, outcome, None, None, []) == (None, "by its name and its values", {}, [])


def test_the_time_of_a_visit_is_no_follow_up_time():
    table, _, rng = cohort()
    visit = np.arange(600) % 4
    assert found(table.assign(time=visit * 90 + (visit > 0) * rng.integers(-9, 9, 600)), "died") is None


def test_what_else_was_learnt_in_follow_up_is_later():
    table, times, rng = cohort()
    entry = pd.Timestamp("2010-01-01") + pd.to_timedelta(rng.integers(0, 2000, 600), "D")
    relapses = rng.exponential(900, 600).round() + 1
    table = table.assign(
        time=times,
        enrolled=entry,
        closed=entry + pd.to_timedelta(times, "D"),
        relapse=(relapses < times).astype(int),
        time_to_relapse=np.minimum(relapses, times),
        cause=np.where(table["died"] == 1, rng.choice(["heart", "cancer"], 600), None),
        heart_failure=rng.integers(0, 2, 600),
    )
    analysis = stulong.analyse(table, outcome="died", exposures="drug", adjust="all")
    later = analysis.decisions.query("decision == 'later'")["column"]
    assert set(later) == {"closed", "relapse", "time_to_relapse", "cause"}
    assert set(analysis.effects["column"].dropna()) == {"age", "enrolled", "heart_failure"}


def test_late_entry_is_not_passed_over():
    table = public("survival::myeloma")
    with pytest.raises(DoubtError, match=r"'futime' seems to begin at 'entry'.*add exclude='entry'"):
        stulong.analyse(table, outcome="death", time="futime")
    assert set(stulong.analyse(table, outcome="death", exclude="entry").effects["measure"]) == {"hazard ratio"}
