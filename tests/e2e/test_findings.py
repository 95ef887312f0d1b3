"""Other tools' findings are placed in the repository, or else counted."""

import json

import pytest

BASES = {
    "ROOT": {"uri": "file:///C:/Users/Mary/shop/"},
    "WEB": {"uri": "web", "uriBaseId": "ROOT"},
    "SOURCE": {"uri": "my%20src/", "uriBaseId": "WEB"},
    "HIDDEN": {"description": {"text": "The root, without its URI."}},
    "BELOW": {"uri": "web/my%20src/", "uriBaseId": "HIDDEN"},
    "LOOP": {"uri": "a/", "uriBaseId": "LOOP"},
}
FILE = "web/my src/cart.py"


def result(artifact, region=None, **more):
    place = {"artifactLocation": artifact, "region": {"startLine": 1} if region is None else region}
    return {"message": {"text": "Said"}, "locations": [{"physicalLocation": place}], **more}


def sarif(*results, **more):
    run = {"tool": {"driver": {"name": "lint"}}, "originalUriBaseIds": BASES, "results": list(results), **more}
    return {"version": "2.1.0", "runs": [run]}


def rdjson(*paths):
    found = [{"message": "Said", "location": {"path": path, "range": {"start": {"line": 1}}}} for path in paths]
    return {"source": {"name": "lint"}, "diagnostics": found}


@pytest.fixture
def given(review, shop, tmp_path):
    """Reviews with these findings. Returns those that were kept, and the notices about the others."""
    shop.commit(dict.fromkeys((FILE, "web/main.py", "web/only.py", "api/main.py", "shop/report.py"), "x = 1\n"))

    def given(*documents):
        (tmp_path / "found").write_text("\n".join(map(json.dumps, documents)))
        report = review("--findings", tmp_path / "found").json
        return report["findings"], [notice for notice in report["notices"] if "finding" in notice]

    return given


def test_a_sarif_path_is_found_however_the_log_gives_it(given):
    ways = {
        "chained bases": {"uri": "cart.py", "uriBaseId": "SOURCE"},
        "root left out": {"uri": "cart.py", "uriBaseId": "BELOW"},
        "undefined base": {"uri": FILE, "uriBaseId": "%SRCROOT%"},
        "index": {"index": 1},
        "dots": {"uri": "../my%20src/./cart.py", "uriBaseId": "SOURCE"},
        "working directory": {"uri": "cart.py"},
    }
    run = {
        "artifacts": [{}, {"location": ways["chained bases"]}],
        "invocations": [{"workingDirectory": {"uri": "file:///ci/web/my%20src"}}],
    }

    found, notices = given(sarif(*(result(place, ruleId=way) for way, place in ways.items()), **run))

    assert ({each["rule"]: each["path"] for each in found}, notices) == (dict.fromkeys(ways, FILE), [])


def test_a_tool_may_run_in_a_subfolder_or_give_windows_and_absolute_paths(given, shop):
    found, notices = given(rdjson("main.py", "only.py", "my src\\cart.py", f"{shop.path.resolve()}/report.py"))

    assert ([each["path"] for each in found], notices) == (["web/main.py", "web/only.py", FILE], [])


def test_a_tools_other_paths_tell_whether_one_that_is_also_at_the_root_is_meant_there(given, shop):
    shop.commit({"web/report.py": "x = 1\n"})

    found, notices = given(rdjson("report.py", "only.py"))

    assert ([each["path"] for each in found], notices) == (["web/report.py", "web/only.py"], [])


def test_a_message_is_looked_up_by_its_id_and_gets_its_arguments(given):
    rule = {"id": "Z1", "messageStrings": {"default": {"text": "{1} hides {0} in {{}}"}}}
    tool = {
        "driver": {"name": "lint", "globalMessageStrings": {"shared": {"text": "Shared {0}"}}},
        "extensions": [{"name": "pack", "rules": [rule]}],
    }
    by_rule = {"rule": {"index": 0, "toolComponent": {"index": 0}}}
    results = (
        result({"uri": FILE}, message={"id": "default", "arguments": ["a", "b"]}, **by_rule),
        result({"uri": FILE}, message={"id": "shared", "arguments": ["c"]}),
        result({"uri": FILE}, message={"text": "Use {0} or {{x}}"}),
    )

    found, _ = given(sarif(*results, tool=tool))

    assert [each["message"] for each in found] == ["b hides a in {}", "Shared c", "Use {0} or {{x}}"]
    assert found[0]["rule"] == "Z1"


def test_only_results_that_still_stand_on_added_lines_are_kept(given):
    here, elsewhere = result({"uri": FILE}), result({"uri": "report.py"})
    results = (
        here | {"ruleId": "refused", "suppressions": [{"kind": "inSource", "status": "rejected"}]},
        here | {"ruleId": "second place", "locations": [*elsewhere["locations"], *here["locations"]]},
        here | {"suppressions": [{"kind": "inSource"}]},
        here | {"baselineState": "absent"},
        here | {"kind": "pass"},
        result({"uri": "cart.py"}, {"startLine": 5, "endLine": 6, "endColumn": 1}),
        result({"uri": "report.py"}, {}),
    )

    found, notices = given(sarif(*results))

    assert ([each["rule"] for each in found], notices) == (["refused", "second place"], [])


def test_findings_that_cannot_be_placed_are_counted(given):
    places = ({"uri": "build/out.js"}, {"uri": "main.py"}, {"index": 7}, {"uri": "x.py", "uriBaseId": "LOOP"})
    log = sarif(*map(result, places), result({"uri": FILE}, {}), {"message": {"text": "No place"}})

    found, [of_lint, of_another] = given(log, {"message": "No place"})

    assert found == [] and of_lint.startswith("6 findings of lint could not be placed") and "build/out.js" in of_lint
    assert of_another.startswith("1 finding of another tool")
