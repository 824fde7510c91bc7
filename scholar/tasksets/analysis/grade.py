"""`grade.py TASK DELIVERABLE` prints the share of a task's answers that are right.

It works each answer out from the task's own inputs.
"""

import csv
import json
import math
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import mean, variance

Row = dict[str, str]
Read = Callable[[str], list[Row]]
Answers = dict[str, float | str]


def grouped(rows: Iterable[Row], key: str, value: Callable[[Row], float]) -> dict[str, list[float]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(value(row))
    return groups


def orders(read: Read) -> Answers:
    latest = {r["order"]: r for r in sorted(read("orders"), key=lambda r: int(r["revision"]))}
    paid = [r for r in latest.values() if r["status"] == "paid"]
    south = sum(float(r["amount"]) for r in paid if r["region"].strip().lower() == "south")
    return {
        "orders": len(paid),
        "revenue": sum(float(r["amount"]) for r in paid),
        "south_revenue": south,
    }


def stations(read: Read) -> Answers:
    def celsius(r: Row) -> float:
        value = float(r["temperature"])
        return (value - 32) / 1.8 if r["station"] == "Dover" else value

    valid = [r for r in read("readings") if r["temperature"] != "-999"]
    each = grouped(valid, "station", celsius)
    return {
        "warmest": max(each, key=lambda station: mean(each[station])),
        "mean": mean(map(celsius, valid)),
        "frost_readings": sum(celsius(r) < 0 for r in valid),
    }


def treatments(read: Read) -> Answers:
    rows = read("outcomes")
    mix = grouped(rows, "severity", lambda r: int(r["patients"]))
    sizes = grouped(rows, "treatment", lambda r: int(r["patients"]))
    everyone = sum(map(sum, mix.values()))
    crude = grouped(rows, "treatment", lambda r: int(r["recovered"]) / sum(sizes[r["treatment"]]))
    fair = grouped(
        rows,
        "treatment",
        lambda r: int(r["recovered"]) / int(r["patients"]) * sum(mix[r["severity"]]),
    )
    difference = (sum(fair["new"]) - sum(fair["old"])) / everyone
    return {
        "crude_difference": sum(crude["new"]) - sum(crude["old"]),
        "standardised_difference": difference,
        "better": "new" if difference > 0 else "old",
    }


def logins(read: Read) -> Answers:
    stamped = [
        (datetime.fromisoformat(r["time"]).astimezone(UTC), r["user"]) for r in read("logins")
    ]
    that_day = [(at, user) for at, user in stamped if at.date() == date(2025, 3, 11)]
    return {
        "logins": len(that_day),
        "users": len({user for _, user in that_day}),
        "before_noon": sum(at.hour < 12 for at, _ in that_day),
    }


def experiment(read: Read) -> Answers:
    staff = {r["user"] for r in read("staff")}

    def bought(group: str) -> list[float]:
        visits = (r for r in read("visits") if r["group"] == group and r["user"] not in staff)
        return list(map(max, grouped(visits, "user", lambda r: int(r["bought"])).values()))

    control, variant = bought("control"), bought("variant")
    pooled = mean(control + variant)
    error = math.sqrt(pooled * (1 - pooled) * (1 / len(control) + 1 / len(variant)))
    z = (mean(variant) - mean(control)) / error
    return {"control_rate": mean(control), "variant_rate": mean(variant), "z": z}


def survey(read: Read) -> Answers:
    valid = [r for r in read("responses") if r["score"] != "9"]
    people = {r["age_group"]: int(r["people"]) for r in read("census")}

    def weighted(value: Callable[[Row], float]) -> float:
        groups = grouped(valid, "age_group", value).items()
        return sum(people[group] * mean(values) for group, values in groups) / sum(people.values())

    return {
        "answers": len(valid),
        "mean": weighted(lambda r: int(r["score"])),
        "satisfied": weighted(lambda r: int(int(r["score"]) >= 4)),
    }


def churn(read: Read) -> Answers:
    spans = [(int(r["months"]), r["status"] == "cancelled") for r in read("customers")]
    staying = [1.0]
    for month in range(1, max(spans)[0] + 1):
        at_risk = sum(months >= month for months, _ in spans)
        staying.append(staying[-1] * (1 - spans.count((month, True)) / at_risk))
    median = next(month for month, share in enumerate(staying) if share <= 0.5)
    return {"stay_6": staying[6], "stay_12": staying[12], "median": median}


def meter(read: Read) -> Answers:
    readings = sorted((date.fromisoformat(r["date"]), int(r["reading"])) for r in read("meter"))
    used = {day: (now - before) % 100_000 for (_, before), (day, now) in pairwise(readings)}
    return {
        "total": sum(used.values()),
        "per_day": sum(used.values()) / (readings[-1][0] - readings[0][0]).days,
        "since_31_january": sum(kwh for day, kwh in used.items() if day > date(2025, 1, 31)),
    }


def prices(read: Read) -> Answers:
    worth = [float(r["close"]) * (2 if r["month"] >= "2024-03" else 1) for r in read("prices")]
    growth, peaks = worth[-1] / worth[0], accumulate(worth, max)
    return {
        "total_return": growth - 1,
        "annual_return": growth ** (12 / (len(worth) - 1)) - 1,
        "max_drawdown": max(1 - now / peak for now, peak in zip(worth, peaks, strict=True)),
    }


def classifier(read: Read) -> Answers:
    scores = grouped(read("scores"), "label", lambda r: float(r["score"]))
    positive, negative = scores["pos"], scores["neg"]
    hits, alarms = (sum(score >= 0.5 for score in group) for group in (positive, negative))
    return {
        "f1": 2 * hits / (hits + alarms + len(positive)),
        "balanced_accuracy": (hits / len(positive) + 1 - alarms / len(negative)) / 2,
        "auc": mean((p > n) + (p == n) / 2 for p in positive for n in negative),
    }


def mice(read: Read) -> Answers:
    def means(group: str) -> list[float]:
        rows = (r for r in read("glucose") if r["group"] == group)
        return list(map(mean, grouped(rows, "mouse", lambda r: float(r["glucose"])).values()))

    drug, placebo = means("drug"), means("placebo")
    difference = mean(drug) - mean(placebo)
    error = math.sqrt(variance(drug) / len(drug) + variance(placebo) / len(placebo))
    return {"units": len(drug + placebo), "difference": difference, "t": difference / error}


def invoices(read: Read) -> Answers:
    rates = {r["month"]: r | {"EUR": "1"} for r in read("rates")}

    def euros(r: Row) -> float:
        amount = float(r["amount"].strip("()").replace(",", ""))
        return (-amount if "(" in r["amount"] else amount) / float(rates[r["month"]][r["currency"]])

    rows = [r | {"month": r["date"][:7]} for r in read("invoices")]
    months = grouped(rows, "month", euros)
    return {
        "net": sum(map(euros, rows)),
        "credits": -sum(min(euros(r), 0) for r in rows),
        "best_month": max(months, key=lambda month: sum(months[month])),
    }


def solution(task: Path) -> Answers:
    def read(name: str) -> list[Row]:
        return list(csv.DictReader((task / "inputs" / f"{name}.csv").read_text().splitlines()))

    answers: Answers = globals()[task.name](read)
    return answers


def is_right(given: object, expected: float | str) -> bool:
    if isinstance(expected, str):
        return str(given).strip().lower() == expected.lower()
    if isinstance(given, bool) or not isinstance(given, int | float):
        return False
    return (
        given == expected
        if isinstance(expected, int)
        else abs(given - expected) <= 1e-3 * abs(expected)
    )


def grade(task: Path, deliverable: Path) -> float:
    expected = solution(task)
    try:
        given = json.loads((deliverable / "answer.json").read_bytes())
        return mean(is_right(given.get(key), value) for key, value in expected.items())
    except (OSError, ValueError, AttributeError, OverflowError, RecursionError):
        return 0  # The deliverable is at fault, and not the grading.


if __name__ == "__main__":
    print(grade(Path(sys.argv[1]), Path(sys.argv[2])))
