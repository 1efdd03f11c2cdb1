"""What a column's name or variable label hints at. No hint is acted on unless the column's content agrees."""

import re
from collections import defaultdict
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple


class Strength(IntEnum):
    NONE = 0
    IN_SURVEY = 1  # the name means nothing, but beside the weight of a known survey
    MAYBE = 2  # measurements have such names too
    SURE = 3


NONE, IN_SURVEY, MAYBE, SURE = Strength
Hints = dict[str, Strength]  # the strength of each kind of hint


class Hint(NamedTuple):
    """A pattern for a whole name or label, in lower case, with a space between its words or with none."""

    kind: str
    strength: Strength
    pattern: str


_WEIGHT = r"(?:weights?|wgt|wght|wt)"
_NUMBER = r"(?:no|nr|num|number|code|key)"
_WHO = (
    r"(?:person|patient|pat|pt|subject|subj|participant|respondent|resp|individual|indiv|student|pupil|child|kid|"
    r"employee|worker|customer|client|member|user|resident|woman|infant|donor|volunteer|player)"
)
_GROUP = (
    r"(?:hh|household|house|fam|family|mom|mother|couple|pair|twin|litter|herd|class|classroom|school|teacher|firm|"
    r"company|team|doctor|physician|surgeon|nurse|therapist|interviewer|rater|cluster|comm|commune|community|village|district|county|state|"
    r"country|cntry|tract|hosp|hospital|clinic|practice|site|center|centre|animal|rat|mouse|cow|pig|chick|tree)"
)
_SURVEYS = {  # weight, strata and cluster, in surveys that sample clusters
    "NHANES": (r"wt(?:int|mec|saf|dr|ph|s[a-z])\w*(?:\dyr|prp)|wtdr(?:d1|2d)(?:pp)?", "sdmvstra", "sdmvpsu"),
    "NHIS": (r"wt[fi]a(?:sa|sc|a|c)?", "pstrat|stratp", "ppsu|psup"),
    "NSDUH": (r"analwt2?c\d*", "vestrc?", "verep"),
    "PISA": ("wfstuwt", "wvarstrr", "cntschid"),
    "ANES": ("v16010[12]|v200010[ab]", "v160201|v200010d", "v160202|v200010c"),
    "MEPS": (r"perwt\d\df", "varstr", "varpsu"),
}
HINTS = [
    *(
        Hint(kind, SURE, pattern)
        for parts in _SURVEYS.values()
        for kind, pattern in [*zip(("weight", "strata", "cluster"), parts, strict=True), ("survey", "|".join(parts))]
    ),
    # DHS numbers its columns, as many other files do.
    Hint("weight", MAYBE, "[hm]?v005"),
    Hint("strata", IN_SURVEY, "[hm]?v02[23]"),
    Hint("cluster", IN_SURVEY, "[hm]?v0[02]1"),
    Hint("survey", MAYBE, "[hm]?v005"),
    # ESS, GSS, BRFSS, the ACS and the CPS, whose files may have a weight alone.
    Hint("weight", SURE, r"dweight|pspwght|anweight|wtss(?:all|nr|ps|nrps)?|llcpwt|pwgtp?|per(?:wt|weight)|hhwt"),
    Hint("weight", SURE, "asecwt|wtfinl|fnlwgt|totwgt"),
    Hint("weight", SURE, rf"(?:.* )?(?:sampling|survey|svy|post ?strat\w*|raked?|raking|expansion) ?{_WEIGHT}(?: .*)?"),
    Hint("weight", MAYBE, rf"(?:final|person|base|analysis|pop|hh|household)?{_WEIGHT}\d?|pw"),
    Hint("weight", MAYBE, rf".*(?:election|interview|exam|student|adult|annual) {_WEIGHT}|weighting(?: .*)?"),
    Hint("pweight", SURE, "pweight"),  # Stata's word for a sampling weight, and the ESS's for a country's size
    Hint("sample weight", MAYBE, rf"(?:.* )?(?:samp|sample|design) ?{_WEIGHT}(?: .*)?"),
    Hint("replicate", SURE, rf"(?:rep(?:licate)?{_WEIGHT}p?|wt[im]?rep|p?wgtp|(?:brr|jk){_WEIGHT}|wfsturwt|wfstr)\d+"),
    Hint("replicate", SURE, rf"brr\d+|.*replicate (?:.* )?{_WEIGHT}(?: .*)?"),
    Hint("population", SURE, r"fpc\d?"),
    Hint(
        "strata", SURE, r"ststr|vstrat|(?:.* )?(?:samp|sampl\w+|survey|design|variance|pseudo) ?strat(?:a|um)(?: .*)?"
    ),
    Hint("strata", MAYBE, r"strat(?:a|um)?(?:id)?"),
    Hint("cluster", SURE, r"v?psu(?:id)?|(?:.* )?(?:primary ?)?(?:sampling ?unit|variance (?:unit|psu))(?: psu)?"),
    Hint("cluster", MAYBE, rf"cluster(?:id|{_NUMBER})?"),
    Hint("count", SURE, r"freq|(?:cell|row)count|(?:n|num|number)(?:of)?(?:people|persons|records|respondents)"),
    Hint("count", MAYBE, r"n|counts?|frequency"),
    Hint("person", SURE, rf"(?:{_WHO}|rand|usubj|cntstu)(?:id|identifier|name)|id{_WHO}|(?:full|your)name"),
    Hint("person", SURE, rf"(?:patient|subject|participant|respondent)(?:sequence|identification|id)?{_NUMBER}"),
    Hint("person", SURE, r"seqn|mrn|ssn|eid|nhs(?:no|number)|emailaddress|(?:tele)?phone(?:no|number)"),
    Hint(
        "person", MAYBE, rf"(?:{_WHO}|record|id){_NUMBER}?|(?:p|s|u|case|study|record|response|unique)id|email|names?"
    ),
    Hint("name", SURE, r"(?:recipient)?(?:first|last|given|family|sur|fore|nick)name|ipaddress"),
    Hint("name", MAYBE, rf"(?:.* )?names?|{_WHO}|who"),
    Hint("phone", MAYBE, r"(?:.* )?(?:phone|telephone|tel|mobile|cell|fax)(?: .*)?"),
    Hint("group", SURE, rf"(?:.* )?(?:[hu]?id|[ug]uid|ico|identifier)(?: \d+)?|id .*|(?:{_GROUP}|sch|dist)(?:id|code)"),
    Hint("group", SURE, r"(?:invoice|receipt|transaction|order|account|serial)(?:no|nr|num|number)|invoice"),
    Hint("group", SURE, r"(?:.* )?(?:zip|zipcode|postcode|(?:zip|post|postal) code)"),
    Hint("group", MAYBE, rf"{_GROUP}(?:{_NUMBER}|name)?"),
    Hint("code", MAYBE, r"birthplace|.* code"),
    Hint("numbered", MAYBE, r".+(?:code|num|nr| no)"),
    Hint("row", SURE, r"rownames?|unnamed0"),
    Hint("row", MAYBE, r"(?:row|primary)?(?:key|index)"),
    # What the other columns are, as evidence.
    Hint("trait", SURE, r"sex|gender|gndr|female|male|dob|yrbrn|(?:date|year)ofbirth|birth(?:date|year)"),
    Hint("trait", MAYBE, r"age|race|black|hisp|ethnicity"),
    Hint("occasion", SURE, r"(?:.* )?(?:visit|wave|period|session|occasion|event|round|timepoint)(?: name| no)?"),
    Hint("occasion", SURE, r"(?:.* )?(?:year|yr|quarter|month|week|day|hour|date|time)s?(?: .*)?|.*(?:date|time)"),
    Hint("measure", SURE, r"(?:.* )?(?:age|height|score|rate|kg|g|mg|lbs?|grams|pounds|kilograms)s?(?: .*)?"),
    Hint("body", SURE, rf"(?:.* )?(?:height|length|bmi|species|diet)(?: .*)?|(?:initial|baseline|start){_WEIGHT}"),
    Hint("rank", SURE, r".*(?:first|second|third|1st|2nd|3rd|choice|rank|pref|priorit|favou?rite|top).*"),
    Hint("item", MAYBE, r"(?:item|product|article)(?:name|description|\d+)?|description|sku|(?:column|v)?\d+"),
    Hint("basket", MAYBE, rf"(?:basket|cart|invoice|order|receipt|transaction|t)(?:id|{_NUMBER})?"),
]
_PATTERNS = [re.compile(hint.pattern) for hint in HINTS]
_CAPITAL_KEY = re.compile(r"[A-Z]+(?<!AC|BR|AL)(?<![AOPUV])ID")  # FAMID, and not ACID, LIPID or COVID


def words(name: object) -> str:
    """A name in lower case, with a space between its words.

    >>> words("PatientID"), words("_final.Weight2")
    ('patient id', 'final weight2')
    """
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", str(name)))).lower()


@lru_cache(maxsize=4096)
def hints_of(name: str, label: str = "") -> Hints:
    """What a name and its label hint at.

    >>> hints_of("w1", "Sampling weight")["weight"].name, hints_of("FinalWt")["weight"].name
    ('SURE', 'MAYBE')
    """
    texts = {form for text in (words(name), words(label)) for form in (text, text.replace(" ", ""))} - {""}
    found = defaultdict(lambda: NONE, {"group": SURE} if _CAPITAL_KEY.fullmatch(name) else {})
    for hint, pattern in zip(HINTS, _PATTERNS, strict=True):
        if any(map(pattern.fullmatch, texts)):
            found[hint.kind] = max(found[hint.kind], hint.strength)
    return found
