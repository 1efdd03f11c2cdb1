"""The steps of the notebook for the user's own table that are too dull to stand in it."""

from typing import Any

import pandas as pd

from stulong.checks import Names, as_list
from stulong.columns import label
from stulong.counting.encoding import attribute_of
from stulong.errors import InputError, check_choice, listed
from stulong.preparing.preparation import Preparation

LEAST_ROWS = 5  # a rule about fewer people would come close to showing their rows


def column_names(table: pd.DataFrame, names: Names) -> list[str]:
    """Column names as typed, one by one or with commas between them."""
    found = []
    for text in as_list(names):
        found += [text] if text in table else [name.strip() for name in text.split(",")]
    for name in found:
        check_choice("column", name, table.columns)
    return found


def split_setting(table: pd.DataFrame, text: str) -> tuple[str, str | None]:
    """COLUMN or COLUMN=VALUE. The table's own names settle which equals sign is meant."""
    if text in table:
        return text, None
    name = max((name for name in table.columns if text.startswith(f"{name}=")), key=len, default=text.partition("=")[0])
    check_choice("column", name, table.columns)
    return name, text[len(name) + 1 :]


def as_overrides(table: pd.DataFrame, settings: Any) -> dict[str, Any]:
    """The overrides of `prepare`, from a mapping or from COLUMN=CHOICE texts."""
    if isinstance(settings, dict):
        return settings
    return {name: choice or "" for name, choice in (split_setting(table, text) for text in as_list(settings))}


def chosen_columns(table: pd.DataFrame, columns: Names, exclude: Names, needed: list[str]) -> pd.DataFrame:
    """The columns asked for, less those excluded, with the grouping column and the outcome."""
    wanted = (set(column_names(table, columns) or table.columns) - set(column_names(table, exclude))) | set(
        column_names(table, needed)
    )
    return table[[name for name in table.columns if name in wanted]]


def check_usable(plan: Preparation, table: pd.DataFrame, needed: list[str]) -> None:
    """Refuse a table that leaves nothing to mine."""
    aside = {name: step.reason for name, step in plan.steps.items() if step.action == "set aside"}
    for name in needed:
        if name in aside:
            raise InputError(
                f"Column {name!r} was set aside ({aside[name]}). Choose another, or add --set {name}=keep."
            )
    if len(plan.steps) < 2:
        raise InputError(
            f"The table has one column, {listed(plan.steps)}, and rules need two. Check the file's separator."
        )
    if len(table) < LEAST_ROWS:
        raise InputError(
            f"The table has too few rows ({len(table)}): a rule must cover at least {LEAST_ROWS}. Add rows."
        )
    if table.shape[1] < 2:
        raise InputError(
            f"Rules need two usable columns, and {listed(aside)} had to be set aside. Keep one with --set COLUMN=keep."
        )


def outcome_item(table: pd.DataFrame, column: str, value: str) -> frozenset[str]:
    """The outcome's value as a consequent, whatever its letter case."""
    values = [label(category) for category in table[column].cat.categories]
    value = value if value in values else next((v for v in values if v.lower() == value.strip().lower()), value)
    check_choice(f"value of {column}", value, values)
    return frozenset([f"{column}={value}"])


def not_about(table: pd.DataFrame, rules: pd.DataFrame, column: str) -> pd.DataFrame:
    """The rules that do not use a column."""
    items = frozenset(attribute_of(table[column]).items)
    return rules.loc[[items.isdisjoint(a | b) for a, b in zip(rules["antecedents"], rules["consequents"], strict=True)]]


def advice(table: pd.DataFrame, rules: pd.DataFrame, found: pd.DataFrame) -> str:
    """Why there is no significant exception, and what to change."""
    if rules.empty:
        return (
            "No rule reached the thresholds, so there was nothing to find exceptions to. Lower --min-support or "
            "--min-confidence, or use fewer --bins so that each value covers more rows."
        )
    if table.shape[1] < 3:
        return "An exception needs a third column to define the subgroup, and only two are in use. Add or keep another."
    if found.empty:
        return "Every rule holds about as well in every subgroup. Lower --min-im and --min-du to see milder exceptions."
    return (
        f"With {len(table):,} rows and this many candidates, only a large exception can be told from chance. Ask a "
        "narrower question with --outcome or --columns, or raise --min-support: fewer candidates need less correction."
    )
