"""A questionnaire is read as it was asked, whichever tool exported it."""

import numpy as np
import pandas as pd
import pytest

import stulong
from stulong import plan_preparation, prepare, read_file
from stulong.reading.table import from_frame

PLANTS = ["Beans", "Leeks", "Plums", "Herbs"]
# How tools write an option: the column's name, a tick, and no tick.
STYLES = {
    "SurveyMonkey": ("Grow? - {plant}", "{plant}", None),
    "Qualtrics": ("Q3_{k}", "1", None),
    "REDCap": ("grow___{k}", "1", "0"),
    "REDCap labels": ("Grow? (choice={plant})", "Checked", "Unchecked"),
    "LimeSurvey": ("Q3[SQ00{k}]", "Y", None),
    "KoboToolbox": ("grow/{plant}", "1", "0"),
    "typed": ("grow_{plant}", "x", None),
}


def boxes(ticks, style="SurveyMonkey"):
    name, yes, no = STYLES[style]
    return pd.DataFrame(
        {
            name.format(plant=plant, k=k): np.where(ticks[:, k], yes.format(plant=plant), no)
            for k, plant in enumerate(PLANTS)
        }
    )


def gardeners(style, rate, seed=0, rows=700):
    """A table in which some have no garden and some left early, the ticks, and who saw the question."""
    rng = np.random.default_rng(seed)
    garden, stayed = rng.random(rows) < 0.8, rng.random(rows) < 0.88
    ticks = (rng.random((rows, 4)) < rate) & (garden & stayed)[:, None]
    age = np.where(stayed & (rng.random(rows) < 0.97), rng.choice(["young", "old"], rows), None)
    table = boxes(ticks, style).assign(Age=age)
    table.insert(0, "Garden", np.where(garden, "Yes", "No"))
    return table, ticks, garden & stayed


@pytest.mark.parametrize("rate", [0.25, 0.7])
@pytest.mark.parametrize("style", STYLES)
def test_those_who_never_saw_a_block_are_missing_and_those_who_ticked_nothing_are_not(style, rate):
    table, ticks, saw = gardeners(style, rate)
    plan = plan_preparation(table)
    beans = plan.apply(table).iloc[:, 1]
    untold = table["Age"].isna() & ~ticks.any(axis=1)  # nothing tells these from those who left
    assert beans.notna().equals(saw & ~untold)
    assert beans.isin(["yes", "1", "Checked"]).sum() == ticks[:, 0].sum()
    assert len(set(plan.questions.values())) == 3
    assert "skipped the question are missing" in plan.decisions["detail"][1]
    assert plan.apply(table.tail(50)).equals(plan.apply(table).tail(50))


def test_skipping_makes_no_finding_and_keep_turns_it_off():
    table, _, saw = gardeners("REDCap", 0.7)
    assert stulong.analyse(table).rules.empty
    assert prepare(table[["grow___0", "grow___1", "grow___2", "grow___3"]])["grow___0"].count() <= saw.sum()
    assert prepare(table, {"grow___0": "keep"})["grow___1"].notna().all()
    assert prepare(gardeners("typed", 0.7)[0], {"grow_Beans": "keep"}).filter(like="grow").notna().all(axis=None)


@pytest.mark.parametrize("seed", range(12))
def test_people_with_no_symptom_stay_beside_causes_and_follow_up_questions(seed):
    rng = np.random.default_rng(seed)
    old = rng.random(900) < 0.5
    risk = rng.normal(size=900) * seed / 10 + old - 1.3 + seed % 3 * 0.4
    ticks = risk[:, None] + rng.normal(size=(900, 4)) > 0
    severity = np.where(ticks.any(axis=1), rng.choice(["mild", "severe"], 900), None)
    table = boxes(ticks, "REDCap").assign(severity=severity)
    table.insert(0, "old", old)
    assert prepare(table)["grow___0"].notna().all()


def test_with_an_option_for_none_no_tick_is_no_answer():
    ticks = np.random.default_rng(0).random((200, 4)) < 0.2
    table = boxes(ticks).rename(columns={"Grow? - Herbs": "Grow? - None of these"})
    assert prepare(table)["Grow? - Beans"].count() == ticks.any(axis=1).sum()


def test_a_refusal_in_a_list_is_missing_for_every_option():
    cells = ["Cat", "Dog", "Cat;Dog", "Prefer not to say", None] * 10
    assert prepare(pd.DataFrame({"Pets": cells})).count().to_dict() == {"Pets: Cat": 30, "Pets: Dog": 30}


def test_columns_that_only_share_a_prefix_are_questions_of_their_own():
    flags = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (90, 4)), columns=["hx_mi", "hx_dm", "q1_1", "q1_2"])
    assert plan_preparation(flags).questions == {name: name for name in flags}


HEADERS = {
    "Qualtrics": "StartDate,Status,Progress,Duration (in seconds),ResponseId,LocationLatitude,Q9_Page Submit",
    "Qualtrics, cleaned": "start_date,progress,duration_in_seconds,user_language,location_longitude",
    "SurveyMonkey": "Respondent ID,Collector ID,Start Date,End Date",
    "LimeSurvey": "submitdate,lastpage,startlanguage,seed,startdate,datestamp,interviewtime",
    "LimeSurvey, in full": "Date submitted,Last page,Start language,Seed,Date started,Total time",
    "KoboToolbox": "start,end,deviceid,_uuid,_submission_time,_status,__version__",
    "ODK Central": "SubmissionDate,SubmitterID,AttachmentsPresent,ReviewState,Edits,FormVersion",
    "Microsoft Forms": "Start time,Completion time,Last modified time",
    "Google Forms": "Timestamp",
    "REDCap": "redcap_survey_identifier,intake_timestamp,intake_complete",
}


@pytest.mark.parametrize("tool", HEADERS)
def test_metadata_is_mined_only_where_it_is_named(tool):
    rng, names = np.random.default_rng(0), HEADERS[tool].split(",")
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 900, (len(names), 200)).ravel(), "D")
    table = pd.DataFrame({name: rng.choice(["0", "1", "2"], 200) for name in names})
    table[names[0]] = days[:200]
    table = table.assign(**{"Tea?": rng.choice(["yes", "no"], 200), "Minutes": rng.normal(30, 5, 200)})
    assert list(prepare(table)) == ["Tea?", "Minutes"]
    assert list(prepare(table, protect=names[0])) == [names[0], "Tea?", "Minutes"]


def test_a_measurement_is_never_set_aside_for_its_name_alone():
    names = ["Status", "Progress", "Duration (in seconds)", "LocationLatitude", "Start time", "Completion time"]
    names += ["seed", "Timestamp", "Q1_TEXT", "comments", "Why?"]
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(50, 9, (200, len(names))), columns=names)
    table = table.assign(course_complete=rng.integers(0, 2, 200), cancer_other=rng.choice(["yes", "no", None], 200))
    assert list(prepare(table)) == list(table)


@pytest.mark.parametrize(
    ("name", "own"),
    [
        *((name, "word{}") for name in ["Q2_4_TEXT", "Pet - Other (please specify)", "Q2[other]", "pet_other"]),
        ("Q8", "What I think, in remark {}"),
    ],
)
def test_write_ins_and_comments_are_not_mined(name, own):
    answers = ["Nothing"] * 30 + ["No"] * 30 + [own.format(k) for k in range(25)] + [None] * 115
    table = pd.DataFrame({name: answers, "job": ["clerk", "nurse"] * 85 + [f"rare job{k}" for k in range(30)]})
    assert list(prepare(table)) == ["job"]
    assert prepare(table, protect=name)[name].value_counts()["Nothing"] == 30


@pytest.mark.parametrize("types", [["IP Address", "Survey Preview", "Spam", "Imported"], [0, 1, 8, 4]])
def test_previews_are_no_responses(types):
    table = pd.DataFrame({"Status": types * 5, "ResponseId": range(20), "RecordedDate": 1, "DistributionChannel": "x"})
    reading = from_frame(table)
    assert reading.table["Status"].tolist() == [types[0], types[3]] * 5
    assert reading.decisions["detail"].tolist() == ["10 rows that Status marks as preview, test or spam"]
    assert len(from_frame(table[table["Status"] == types[1]]).table) == 5


def test_a_status_of_one_is_no_preview_in_another_table():
    assert len(from_frame(pd.DataFrame({"status": [0, 1, 2], "response_id": range(3)})).table) == 3


REDCAP = """record_id,redcap_event_name,redcap_repeat_instrument,redcap_repeat_instance,sex,kg,wheeze,drug,died
1,start_arm_1,,,f,60,,,
1,start_arm_1,visit,1,,,1,,
1,start_arm_1,visit,2,,,0,,
1,later_arm_1,,,,62,,,
1,later_arm_1,drugs,1,,,,a,
1,end_arm_1,,,,,,,no
2,start_arm_2,,,m,80,,,
2,later_arm_2,,,,85,,,
3,start_arm_1,,,m,,,,
3,end_arm_1,,,,,,,yes
"""
JOINED = [
    "1,start_arm_1,visit,1,f,60,1,,no",
    "1,start_arm_1,visit,2,f,60,0,,no",
    "1,later_arm_1,drugs,1,f,62,,a,no",
    "2,start_arm_2,,,m,80,,,",
    "2,later_arm_2,,,m,85,,,",
    "3,start_arm_1,,,m,,,,yes",
]


@pytest.mark.parametrize("labelled", [False, True])
def test_redcaps_once_only_fields_reach_the_other_rows(tmp_path, labelled):
    own = "record_id,redcap_event_name,redcap_repeat_instrument,redcap_repeat_instance"
    text = REDCAP.replace(own, "Study ID,Event Name,Repeat Instrument,Repeat Instance") if labelled else REDCAP
    (path := tmp_path / "t.csv").write_text(text)
    for reading in (read_file(path), from_frame(pd.read_csv(path))):
        assert reading.table.to_csv(index=False, float_format="%g").splitlines()[1:] == JOINED
        assert "records joined" in reading.decisions["decision"].tolist()
    assert from_frame(pd.read_csv(path).iloc[:, ::-1]).table.iloc[:, ::-1].equals(reading.table)


def test_redcaps_events_are_joined_without_repeats_and_a_plain_long_table_is_left_alone():
    rows = {
        "record_id": [1, 1, 2, 2],
        "redcap_event_name": [*"abab"],
        "sex": ["f", None, "m", None],
        "kg": range(4),
    }
    assert from_frame(pd.DataFrame(rows)).table["sex"].tolist() == [*"ffmm"]
    plain = pd.DataFrame(rows).rename(columns={"redcap_event_name": "visit"})
    assert from_frame(plain).table["sex"].count() == 2
