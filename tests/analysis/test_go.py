import pytest

from decisis.analysis.go.check import check_go

APP = {"go.mod": "module example.com/shop\n", "main.go": "package main\n"}
LIBRARY = {"go.mod": "module example.com/shop\n"}


@pytest.fixture
def check(repo):
    def run(before, after):
        base, head = repo.commit(before), repo.commit(after)
        workspace = repo.open()
        return check_go(workspace.change(base, head), workspace, lambda path: False)

    return run


def go(package, *lines):
    return "\n".join([f"package {package}", *lines, ""])


def places(concern):
    return [(each.path, each.line) for each in concern.evidence]


def test_removed_names_still_in_use_are_one_concern_on_the_removal(check):
    files = {
        "tax/a.go": go("tax", "func Rate() {}", "var (", "\tfloor, keep = 1, 2", ")"),
        "tax/b.go": go("tax", "var x = floor"),
        "cart/c.go": go("cart", 'import t "example.com/shop/tax"', "func f() { t.Rate() }"),
    }

    [concern] = check(APP | files, {"tax/a.go": go("tax", "var keep = 2")}).concerns

    assert (concern.severity, concern.path) == ("blocker", "tax/a.go")
    assert places(concern) == [("tax/b.go", 2), ("cart/c.go", 3)]


def test_shadows_keys_fields_builtins_and_unbuilt_files_are_not_uses(check):
    files = {
        "tax/a.go": go("tax", "var rate, log = 1, 2", "func min(a, b int) int { return a }", "func moved() {}"),
        "tax/b.go": go(
            "tax",
            'import "log"',
            "func f(rate int) int { return rate }",
            "func g() { for _, rate := range all { log.Print(rate) } }",
            "var h = T{rate: min(1, 2)}.rate // rate",
            "var i = moved",
        ),
        "tax/gen.go": "//go:build ignore\n\n" + go("tax", "var j = rate"),
    }

    result = check(
        APP | files, {"tax/a.go": None, "tax/a_linux.go": "//go:build linux\n\n" + go("tax", "func moved() {}")}
    )

    assert (result.concerns, result.hints) == ((), ())


def test_a_name_that_may_now_be_generated_is_only_a_hint(check):
    files = {"tax/a.go": go("tax", "var table = 1"), "tax/b.go": go("tax", "var x = table")}

    result = check(APP | files, {"tax/a.go": go("tax", "//go:generate maketable")})

    assert result.concerns == () and result.hints[0].startswith("tax/b.go:2:")


def test_calls_whose_argument_count_no_longer_fits_are_reported(check):
    calls = ("var a = rate(1)", "var b = rate(1, 2)", "var c = rate(pair())", "var d = sum(1)")
    files = {"tax/a.go": go("tax", "func rate(a int) int", "func sum(a int) int"), "tax/b.go": go("tax", *calls)}
    after = {"tax/a.go": go("tax", "func rate(a, b int) int", "func sum(a int, more ...int) int")}

    [concern] = check(APP | files, after).concerns

    assert (concern.path, concern.start_line, places(concern)) == ("tax/a.go", 2, [("tax/b.go", 2)])


def test_an_import_is_broken_only_if_the_base_had_its_package(check):
    files = {
        "go.mod": "module example.com/shop\n\nrequire example.com/shop/api v1.0.0\n",
        ".gitignore": "*.pb.go\n/wire/\n",
        "tax/a.go": go("tax"),
        "cart/a.go": go("cart", 'import "example.com/shop/tax"'),
    }
    imports = (f'import "example.com/shop/{name}"' for name in ("api/v1", "wire", "typo"))

    result = check(APP | files, {"tax/a.go": None, "cart/b.go": go("cart", *imports, "// A new file.")})

    assert [concern.title for concern in result.concerns] == ["`example.com/shop/tax` is gone but still imported"]
    assert result.hints == ()


def test_a_moved_package_is_one_concern(check):
    tax = go("tax", "func Rate() {}")
    files = {"tax/a.go": tax, "cart/a.go": go("cart", 'import "example.com/shop/tax"', "var x = tax.Rate")}

    [concern] = check(LIBRARY | files, {"tax/a.go": None, "fees/a.go": tax}).concerns

    assert concern.check == "go/imports"


def test_a_package_may_move_to_another_module_of_the_workspace(check):
    files = {"tax/a.go": go("tax"), "cart/a.go": go("cart", 'import "example.com/shop/tax"')}
    after = {"tax/a.go": None, "lib/go.mod": "module example.com/shop/tax\n", "lib/a.go": go("tax")}

    assert check(APP | files, after).concerns == ()


def test_a_program_behind_a_build_tag_does_not_hide_its_folders_package(check):
    files = {
        "tax/a.go": "//go:build mage\n\n" + go("main"),
        "tax/b.go": go("tax", "func Rate() {}"),
        "tax/c.go": go("tax", "var x = Rate"),
    }

    assert (
        check(LIBRARY | files, {"tax/b.go": go("tax"), "tax/c.go": files["tax/c.go"] + "func Rate() {}\n"}).concerns
        == ()
    )


@pytest.mark.parametrize("program", ["cmd/shop/run.go", "server/main.go"])
def test_the_inner_packages_of_a_program_are_no_public_api(check, program):
    files = {"doc.go": go("shop"), program: go("main"), "tax/a.go": go("tax", "func Rate() {}")}

    assert check(LIBRARY | files, {"tax/a.go": go("tax")}).concerns == ()


@pytest.mark.parametrize(("module", "count"), [(LIBRARY, 1), (APP, 0)])
def test_a_librarys_lost_api_is_one_concern_and_an_application_has_none(check, module, count):
    kept = ("type Cart struct{ Size int }", "func (c *Cart) Add(n int) {}", "func Open(a string) {}", "func Gone() {}")
    files = {"tax/a.go": go("tax", *kept), "internal/x/a.go": go("x", "func Hidden() {}")}
    after = {
        "tax/a.go": go("tax", "type Cart struct{}", "func (c *Cart) Add(n, m int) {}", "func Open(b any, o ...O) {}"),
        "internal/x/a.go": go("x"),
    }

    result = check(module | files, after)

    title = "The exported API breaks at `tax.Cart.Size`, `tax.Cart.Add` and `tax.Gone`"
    assert [(concern.severity, concern.title) for concern in result.concerns] == [("important", title)] * count


def test_a_method_that_may_be_promoted_from_an_embedded_type_is_only_a_hint(check):
    before = {"a.go": go("shop", "type Cart struct{}", "func (Cart) Add() {}")}

    result = check(LIBRARY | before, {"a.go": go("shop", "type Cart struct{ base }")})

    assert result.concerns == () and "Cart.Add" in result.hints[0]


def test_a_deprecated_name_may_go_and_one_still_in_use_is_reported_once(check):
    old = go("tax", "// Deprecated: use Rate.", "func Old() {}", "func Rate() {}")

    result = check(LIBRARY | {"tax/a.go": old, "tax/b.go": go("tax", "var x = Rate")}, {"tax/a.go": go("tax")})

    assert [concern.title for concern in result.concerns] == ["`Rate` is gone but still used"]
