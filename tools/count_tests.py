"""Prints the test cases' totals over Bazel and pytest, and fails if any failed.

usage: count_tests.py [BAZEL_BUILD_EVENTS.json] PYTEST.xml...
"""

import json
import sys
from collections import Counter
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def count_report(report: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    for case in ElementTree.parse(report).iter("testcase"):
        skipped = case.find("skipped")
        if case.find("failure") is not None or case.find("error") is not None:
            counts["failed"] += 1
        elif skipped is not None:
            reason = skipped.get("message", "").strip().rpartition("\n")[2]
            print(f"skipped {case.get('classname')}.{case.get('name')}: {reason}")
            counts["skipped"] += 1
        else:
            counts["passed"] += 1
    return counts


def count_bazel(events: Path) -> Counter[str]:
    """A target that did not build, or failed outside its cases, counts as one failure."""
    counts: Counter[str] = Counter()
    for event in map(json.loads, events.read_text().splitlines()):
        if "targetCompleted" in event["id"] and not event.get("completed", {}).get("success"):
            counts["failed"] += 1
        if result := event.get("testResult"):
            cases: Counter[str] = Counter()
            for output in result.get("testActionOutput", []):
                if output["name"] == "test.xml":
                    cases = count_report(Path(unquote(urlparse(output["uri"]).path)))
            cases["failed"] = max(cases["failed"], int(result["status"] != "PASSED"))
            counts += cases
    return counts


def main() -> None:
    counts: Counter[str] = Counter()
    for report in map(Path, sys.argv[1:]):
        counts += count_report(report) if report.suffix == ".xml" else count_bazel(report)
    print(f"{counts['skipped']} skipped")
    print(f"{counts['passed']} passed, {counts['failed']} failed")
    sys.exit(1 if counts["failed"] else 0)


if __name__ == "__main__":
    main()
