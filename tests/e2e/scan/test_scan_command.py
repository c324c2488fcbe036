"""What scan prints, how it exits, which files it finds and what it does with bad ones."""

import json
import os
import re
from pathlib import Path

MANUAL = Path(__file__).resolve().parents[3] / "docs/reference/scan.md"
PRIVILEGED = "services:\n  a:\n    privileged: true\n"


def test_text_has_place_severity_why_fix_and_mappings(user):
    user.write("compose.yaml", PRIVILEGED)
    result = user.redoubt("scan", "compose.yaml", status=1)
    first, why, fix, mappings = result.stdout.splitlines()
    assert first == "compose.yaml:3: critical: service 'a' is privileged [privilege: privileged]"
    assert why.startswith("  why: ") and fix.startswith("  fix: ")
    assert mappings == "  maps to: OWASP ASI03, ASI05, LLM06:2025; CASURA privilege_escalation"
    assert result.stderr == "redoubt: scanned 1 file: 1 finding (1 critical)\n"


def test_json_and_sarif_say_the_same(user):
    user.write("a b/compose.yaml", PRIVILEGED)
    user.write("mcp.json", "{\n]")
    [found] = json.loads(user.redoubt("scan", "--json", ".", status=2).stdout)
    assert set(found) == {"file", "line", "vector", "rule", "severity", "message", "why", "fix",
                          "mappings"}
    log = json.loads(user.redoubt("scan", "--format", "sarif", ".", status=2).stdout)
    [run] = log["runs"]
    [result] = run["results"]
    rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert (log["version"], result["level"]) == ("2.1.0", "error")
    assert rule["id"] == result["ruleId"] == found["rule"]
    assert (result["message"]["text"], rule["help"]["text"]) == (found["message"], found["fix"])
    assert found["mappings"].items() <= rule["properties"].items()
    assert result["locations"] == [{"physicalLocation": {
        "artifactLocation": {"uri": "a%20b/compose.yaml"}, "region": {"startLine": 3}}}]
    [invocation] = run["invocations"]
    assert not invocation["executionSuccessful"]
    assert len(invocation["toolExecutionNotifications"]) == 1


def test_it_fails_at_or_above_the_chosen_severity(user):
    user.write("medium.sh", "docker run -u root a:1\n")
    user.write("high.sh", "docker run --pid host a:1\n")
    for arguments, status in [
            ("medium.sh", 0), ("high.sh", 1), ("medium.sh --fail-on medium", 1),
            ("medium.sh --fail-on LOW", 1), ("high.sh --fail-on critical", 0),
            ("high.sh --fail-on never", 0), ("high.sh --fail-on severe", 2), ("", 2),
            ("high.sh --json --sarif", 2), ("high.sh --format xml", 2), ("absent.yaml", 2)]:
        user.redoubt("scan", *arguments.split(), status=status)


def test_a_comment_silences_one_finding(user):
    def scan(name, content, *flags):
        user.write(name, content)
        found = json.loads(user.redoubt("scan", "--json", *flags, name, status=1).stdout)
        return sorted((one["line"], one["rule"]) for one in found)

    text = """services:
      a:
        privileged: true  # redoubt-scan: ignore privileged -- it builds images
        # redoubt-scan: ignore host-namespace, root-user
        # It is a monitor.
        pid: host
        ipc: host
        user: root  # redoubt-scan: ignore privileged
        network_mode: host  # redoubt-scan: ignore host-netwrok
    """
    assert scan("compose.yaml", text) == [(7, "host-namespace"), (8, "root-user"),
                                          (9, "host-network")]
    assert len(scan("compose.yaml", text, "--no-ignore")) == 5
    said = user.redoubt("scan", "compose.yaml", status=1).stderr
    assert "compose.yaml:9: " in said and "'host-network'?" in said and "2 silenced" in said
    script = ("# redoubt-scan: ignore privileged\ndocker run \\\n --privileged a:1\n"
              "docker run --privileged a:1\n")
    assert scan("a.sh", script) == [(4, "privileged")]


def test_a_directory_is_searched_by_name_and_content(user):
    wanted = ["deploy/stack.yml", ".devcontainer/compose.yaml", "bin/start", "api.Dockerfile"]
    for name, text in zip(wanted, [PRIVILEGED, PRIVILEGED, "#!/bin/sh\ndocker run a", "FROM a:1"]):
        user.write(name, text)
    for name, text in [("node_modules/a/compose.yaml", PRIVILEGED), ("other.yaml", "a: [broken"),
                       ("data.json", "{"), ("notes.md", "```\ndocker run --privileged a\n```"),
                       ("program", b"\x7fELF\0\0\0\0"), ("dockerfile.py", "from a import b"),
                       ("chart/templates/a.yaml", "apiVersion: v1\nkind: Pod\n{{- if .a }}\n")]:
        user.write(name, text)
    os.mkfifo(user.project / "pipe.yaml")
    os.symlink(".", user.project / "loop")
    result = user.redoubt("scan", "--json", ".", "deploy/stack.yml", status=1)
    assert {found["file"] for found in json.loads(result.stdout)} == set(wanted)
    assert result.stdout.count("deploy/stack.yml") == 1
    assert "chart/templates/a.yaml: a template" in result.stderr


def test_a_named_file_that_is_no_setup_does_not_pass_as_clean(user):
    user.write("notes.txt", "some notes\n")
    assert "not a kind of file" in user.redoubt("scan", "notes.txt", status=2).stderr
    assert "stdin: it is empty" in user.redoubt("scan", "-", input="", status=2).stderr


def test_a_broken_file_is_named_with_its_line_and_the_rest_are_scanned(user):
    user.write("mcp.json", '{\n"a": 1\n"b": 2\n}')
    user.write("z/compose.yaml", PRIVILEGED)
    result = user.redoubt("scan", ".", status=2)
    assert "redoubt: mcp.json:3: " in result.stderr and "fix: " in result.stderr
    assert "z/compose.yaml:3: critical" in result.stdout


def test_standard_input_is_scanned_by_its_content(user):
    [found] = json.loads(user.redoubt("scan", "--json", "-", input=PRIVILEGED, status=1).stdout)
    assert (found["file"], found["line"], found["rule"]) == ("stdin", 3, "privileged")


def test_the_scanners_own_environment_plays_no_part(user):
    user.write("compose.yaml", "services:\n  a:\n    privileged: ${P:-false}\n")
    assert user.redoubt("scan", "compose.yaml", env={"P": "true"}).stdout == ""


def test_every_rule_has_its_row_in_the_manual(user):
    rules = json.loads(user.redoubt("scan", "--rules", "--json").stdout)
    assert rules
    for rule in rules:
        owasp, casura = ", ".join(rule["mappings"]["owasp"]), rule["mappings"]["casura"]
        row = rf"^\| `{rule['rule']}` \| {rule['severity']} \|.*\| {owasp} \| `{casura}` \|$"
        assert re.search(row, MANUAL.read_text(), re.M), rule["rule"]


def doubling(first, step):
    return first + "".join(step.format(this=n + 1, last=n) for n in range(60))


EXPLOSIONS = {
    "aliases.yaml": (doubling("a0: &a0 x\n", "a{this}: &a{this} [*a{last}, *a{last}]\n"), "alias"),
    "merges.yaml": (doubling("a0: &a0 {b: c}\n", "a{this}: &a{this} {{<<: *a{last}, "
                             "k{this}: *a{last}}}\n"), "alias"),
    "long-aliases.yaml": (f"a: &a {'x' * 100000}\nb: [{'*a,' * 1000}]", "alias"),
    "deep.yaml": ("a: " + "[" * 5000, "nested"),
    "wide.yaml": ("a: [" + "1," * 1000000, "values"),
    "deep.json": ("[" * 1000000, "nested"),
    "huge.yaml": ("#" * (9 << 20), "8 MiB"),
    "variables.sh": (doubling("a0=x\n", "a{this}=$a{last}$a{last}\n"), "expands"),
    "deep.sh": ("$(" * 100000, "nested"),
    "Dockerfile": (doubling("ARG a0=x\n", "ARG a{this}=$a{last}$a{last}\n"), "expands"),
    "many.sh": ("docker run --privileged a:1\n" * 6000, "findings")}


def test_huge_and_exploding_input_is_refused_in_bounded_memory(user):
    for name, (text, cause) in EXPLOSIONS.items():
        user.write(name, text)
        result = user.host_sh(f"ulimit -d 500000; redoubt scan {name}", status=2)
        assert result.stderr.startswith(f"redoubt: {name}:") and cause in result.stderr
