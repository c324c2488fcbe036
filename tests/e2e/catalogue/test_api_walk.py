"""Every operation that an API's own description has is judged as its method, name and reply say."""

import collections
import os
import re
import subprocess
from pathlib import Path

import pytest

from catalogue import descriptions
from catalogue.descriptions import Operation
from catalogue.expectations import APIS, Api

PROGRAM = os.environ.get("REDOUBT_PROGRAM", descriptions.PLACE.parent / "release/bin/redoubt")
JUDGE = Path(PROGRAM).with_name("judge-requests")


def verdicts(operations):
    if not JUDGE.exists():
        pytest.skip("./dev test builds judge-requests beside the program")
    lines = "".join(f"{operation.line()}\n" for operation in operations)
    return subprocess.run([JUDGE], input=lines, text=True, check=True, timeout=600,
                          stdout=subprocess.PIPE).stdout.splitlines()


def misjudged(api, operations):
    """Returns each such operation's name, with what is wrong."""
    found = collections.defaultdict(list)
    for operation, line in zip(operations, verdicts(operations), strict=True):
        verdict, _, remedy = line.partition("\t")
        expected = api.expected(operation)
        request = " ".join(operation.line().split("\t")[:3])
        if verdict != expected:
            found[operation.name].append(f"{request}: {verdict}, but expected {expected}")
        elif verdict == "asks" and not re.search(
                f" '{operation.method} {re.escape(operation.host)}/[^*]+'$", remedy):
            found[operation.name].append(f"{request}: its remedy is {remedy!r}")
    return found


@pytest.mark.parametrize("name", APIS)
def test_no_operation_is_misjudged(name):
    api = APIS[name]
    if not (descriptions.PLACE / api.package).exists():
        pytest.skip(f"./dev test fetches {api.package}; from conda-forge, only with micromamba")
    operations = list(api.operations())
    assert len(operations) >= api.at_least
    found = misjudged(api, operations)
    assert {name: faults for name, faults in found.items()
            if not any(re.match(pattern, name) for pattern in api.exceptions)} == {}

    # An excuse that nothing needs any more has to go.
    fields = [field for operation in operations for field in api.credential_fields(operation)]
    for patterns, texts in ((api.exceptions, found), (api.lookalikes, fields)):
        assert [pattern for pattern in patterns
                if not any(re.match(pattern, text) for text in texts)] == []


def test_the_walk_finds_each_kind_of_misjudgement():
    api = Api("", list, 0, reads="search", harmless="comment")
    found = misjudged(api, [
        Operation("erase", "POST", "unknown.test", "/erase"),
        Operation("key", "GET", "unknown.test", "/key", frozenset({"access_token"})),
        Operation("search", "POST", "api.github.com", "/search"),
        Operation("comment", "POST", "api.github.com", "/comment"),
        Operation("star", "POST", "api.github.com", "/a*b"),
        Operation("merge", "PUT", "api.github.com", "/repos/a/b/pulls/1/merge")])
    assert {name: faults[0].partition(": ")[2] for name, faults in found.items()} == {
        "erase": "harmless, but expected asks", "key": "read, but expected credential",
        "search": "asks, but expected read", "comment": "asks, but expected harmless",
        "star": "its remedy is ''"}
