import json

import pytest

from decisis.analysis.javascript.check import check_javascript


@pytest.fixture
def check(repo):
    def run(before, after):
        base, head = repo.commit(before), repo.commit(after)
        workspace = repo.open()
        return check_javascript(workspace.change(base, head), workspace, lambda path: path.startswith("ignored/"))

    return run


def manifest(**fields):
    return {"package.json": json.dumps({"name": "shop", "version": "1.0.0", **fields}, indent=2)}


def titles(result):
    return [concern.title for concern in result.concerns]


def test_a_deleted_file_is_one_concern_however_many_import_it(check):
    files = {
        "lib/tax/index.ts": "export const rate = 1\n",
        "lib/tax/use.ts": "import { rate } from '.'\n",
        "lib/a.ts": "import { rate } from './tax/index.js'\n",
        "lib/b.js": "const tax = require('./tax')\n",
        "lib/optional.js": "try { require('./tax') } catch {}\n",
        "ignored/c.js": "require('../lib/tax')\n",
    }

    [concern] = check(files, {"lib/tax/index.ts": None}).concerns

    assert (concern.severity, concern.path, concern.verdict) == ("blocker", "lib/tax/index.ts", "confirmed")
    assert {each.path for each in concern.evidence} == {"lib/tax/use.ts", "lib/a.ts", "lib/b.js"}


def test_a_moved_file_must_update_its_own_imports(check):
    code = "import { rate } from './tax'\n"

    result = check({"tax.ts": "export const rate = 1\n", "a.ts": code}, {"a.ts": None, "lib/a.ts": code})

    assert titles(result) == ["`lib/tax` is imported but missing"]


def test_a_lost_export_is_followed_through_barrels_and_placed_on_its_removal(check):
    overloads = "export interface Add {\n  (a: 1): void\n  // Any.\n  <T>(a: T): void\n}\n"
    files = {
        "lib/tax.ts": f"export const keep = 1\nexport function rate() {{}}\n{overloads}",
        "lib/index.ts": "export * from './tax'\nexport type * from './index'\n",
        "a.ts": "import {\n  keep,\n  rate as r,\n} from './lib'\n",
        "b.ts": "import * as lib from './lib'\nlib.rate()\n",
    }

    [concern] = check(files, {"lib/tax.ts": f"export const keep = 1\n{overloads}"}).concerns

    assert (concern.path, concern.base_lines) == ("lib/tax.ts", (2, 2))
    assert [(each.path, each.line) for each in concern.evidence] == [("a.ts", 3), ("b.ts", 2)]


def test_a_lost_commonjs_export_counts_only_where_the_exports_can_be_listed(check):
    exports = "module.exports = { rate: 1, keep: 2 }\n"
    user = "const { rate } = require('./a')\nrequire('./b').rate\nrequire('./c').rate\n"
    after = {
        "a.js": "module.exports = { keep: 2 }\n",
        "b.js": "module.exports = { ...require('tax') }\n",
        "c.js": "module.exports = c\nfunction c() {}\nc.rate = 1\n",
    }

    [concern] = check({"a.js": exports, "b.js": exports, "c.js": exports, "use.js": user}, after).concerns

    assert (concern.path, len(concern.evidence)) == ("a.js", 1)


def test_a_new_import_is_reported_only_if_its_module_is_found_and_lacks_the_name(check):
    after = {"a.ts": "import { rtae } from './tax'\nimport './messages'\nconst later = () => import('./lazy')\n"}

    result = check({"tax.ts": "export const rate = 1\n"}, after)

    assert (titles(result), result.hints) == (["`rtae` is imported but missing"], ())
    assert result.concerns[0].cited_paths == {"a.ts", "tax.ts"}


@pytest.mark.parametrize(
    "files",
    [
        {"tax.js": "export const a = 1\n/** @typedef {{ a: 1 }} Fee */\n"},
        {"tax.ts": "export const a = 1\n", "tax.web.ts": "export const Fee = 1\n"},
        {"tax.ts": "export const a = 1\n", "more.ts": "declare module './tax' {\n  interface Fee {}\n}\n"},
    ],
    ids=["JSDoc", "platform", "augmentation"],
)
def test_a_name_that_a_module_gets_in_another_way_is_not_missing(check, files):
    assert titles(check(files, {"a.ts": "import { Fee } from './tax'\n"})) == []


def test_a_file_that_is_now_generated_or_installed_is_not_missing(check):
    files = {
        "tsconfig.json": '{"compilerOptions": {"paths": {"@acme/tax": ["./tax.ts"]}}}',
        "tax.ts": "export const rate = 1\n",
        "api/index.ts": "export const get = 1\n",
        "a.ts": "import { rate } from '@acme/tax'\nimport { get } from './api'\n",
    }
    after = manifest(private=True, dependencies={"@acme/tax": "1"}) | {".gitignore": "/api/\n"}

    assert titles(check(files, after | {"tax.ts": None, "api/index.ts": None})) == []


@pytest.mark.parametrize("importer", [{}, {"a.js": "import { rate } from './index'\n"}])
def test_one_rename_is_one_concern(check, importer):
    code = "export function {}() {{}}\nexport const total = rate()\n"
    files = manifest() | importer | {"index.js": code.format("rate")}

    [concern] = check(files, {"index.js": code.format("fee")}).concerns

    assert (concern.severity, concern.cited_paths) == ("blocker", {"index.js", *importer})


@pytest.mark.parametrize("subpath", ["./package.json", "./tax.js", "./dist/index.js"])
def test_a_new_version_loses_no_subpath(check, subpath):
    fields = {"files": ["dist"], "exports": {subpath: subpath}}
    files = manifest(**fields) | {"tax.js": "", "src/index.ts": ""}

    assert titles(check(files, manifest(**fields, version="1.0.1"))) == []


@pytest.mark.parametrize(
    ("fields", "more", "count"),
    [
        ({}, {}, 1),
        ({"name": "@acme/internal-tax"}, {}, 0),
        ({"main": "src/index.ts"}, {}, 0),
        ({"version": "0.0.0"}, {}, 0),
        ({"engines": {"vscode": "1"}}, {}, 0),
        ({"exports": {"./internal": "./dist/index.js"}}, {}, 0),
        ({}, {".changeset/a.md": "---\n'shop': major\n---\n"}, 0),
        ({}, {".changeset/a.md": "---\n'shop': minor\n---\n"}, 1),
    ],
)
def test_an_export_may_go_if_it_was_not_public_or_the_break_is_announced(check, fields, more, count):
    source = "packages/shop/src/index.ts"
    files = {"packages/shop/package.json": manifest(**{"main": "dist/index.js"} | fields)["package.json"]}

    result = check(files | {source: "export const a = 1, b = 2\n"}, {source: "export const a = 1\n"} | more)

    assert len(result.concerns) == count


@pytest.mark.parametrize(
    ("before", "more"),
    [
        ("import { ref } from 'vue'\n", manifest(private=True, devDependencies={"nuxt": "4"})),
        ("import { ref } from 'ref-polyfill'\n", {}),
        ("function other(ref) {}\n", {}),
    ],
    ids=["auto-import", "polyfill", "other scope"],
)
def test_a_name_may_lose_its_binding_if_it_is_a_global_too(check, before, more):
    use = "export const count = ref(0)\n"

    assert titles(check({"a.js": before + use} | more, {"a.js": use})) == []


def test_imports_that_a_toolchain_resolves_or_that_were_broken_before_pass(check):
    files = {".gitignore": "/schema.ts\n", "Button.ios.js": "", "logo.svg": "", "a.ts": "import './old'\n"}
    files["all.ts"] = "export * from 'elsewhere'\n"
    specifiers = ["./schema", "./dist/a.js", "./Button", "./logo.svg?raw", "./all", "./old"]

    result = check(files, {"a.ts": "".join(f"import {{ x{n} }} from '{s}'\n" for n, s in enumerate(specifiers))})

    assert (result.concerns, result.hints, result.read) == ((), (), {"a.ts"})


@pytest.mark.parametrize(
    ("fields", "is_reported"),
    [
        ({}, True),
        ({"private": True}, False),
        ({"files": ["index.js"]}, False),
        ({"files": ["{index,cart}.js"]}, True),
        ({"files": ["index.{js,d.ts}"]}, False),
        ({"exports": "./index.js"}, False),
    ],
)
def test_a_deleted_root_file_matters_only_if_users_could_load_it(check, fields, is_reported):
    files = {**manifest(**fields), "index.js": "", "cart.js": "module.exports = 1\n", "karma.conf.js": "1\n"}

    result = check(files, {"cart.js": None, "karma.conf.js": None})

    assert titles(result) == ["`shop/cart` is no longer provided by `shop`"] * is_reported


def test_a_root_file_dropped_from_the_archive_is_reported(check):
    result = check({**manifest(), "index.js": "", "cart.js": ""}, manifest(files=["index.js"]))

    assert [concern.path for concern in result.concerns] == ["package.json"]


def test_lost_subpaths_and_exports_are_found_behind_a_build_folder(check):
    exports = {".": {"import": "./dist/index.js"}, "./tax": "./dist/tax.js"}
    files = {**manifest(exports=exports), "src/index.ts": "export const a = 1, b = 2\nexport const c = 3\n"}
    after = {**manifest(exports={".": exports["."]}), "src/index.ts": "export const c = 3\n"}

    assert titles(check(files, after)) == [
        "`shop/tax` is no longer provided by `shop`",
        "`a` and `b` are no longer exported by `shop`",
    ]


def test_an_entry_file_may_move_only_with_its_manifest(check):
    code = "exports.rate = 1\n"

    moved = check(
        {**manifest(main="a.js"), "a.js": code}, {**manifest(main="lib/b.js"), "a.js": None, "lib/b.js": code}
    )
    stranded = check({}, {"lib/b.js": None, "lib/c.js": code})

    assert (titles(moved), titles(stranded)) == ([], ["`shop` is no longer provided by `shop`"])


def test_a_misspelt_name_and_a_removed_binding_are_undefined(check):
    before = {
        "a.js": "export const f = (amount) => amount\n",
        "b.ts": "import { pad } from 'pad'\nexport default pad\n",
    }
    after = {"a.js": "export const f = (amount) => amuont\n", "b.ts": "export default pad\n"}

    result = check(before, after)

    assert titles(result) == ["`amuont` is not defined", "`pad` is not defined"]
    assert {concern.lenses for concern in result.concerns} == {("correctness",)}
    assert [concern.severity for concern in result.concerns] == ["important", "blocker"]


def test_globals_are_not_taken_for_undefined_names(check):
    uses = "export default [Blob, VERSION, track, typeof maybe, maybe]\n"
    before = {"a.js": f"import {{ Blob, VERSION, track, maybe }} from 'all'\n{uses}", "old.js": "track()\n"}
    after = {
        "a.js": uses,
        "env.d.ts": "declare const VERSION: string\n",
        "pay.js": "export const stripe = Stripe()\n",
    }

    result = check(before, after)

    assert result.concerns == ()
    assert [hint.split(" ")[0] for hint in result.hints] == ["pay.js:1:"]


def test_an_alias_from_tsconfig_is_followed(check):
    files = {
        "tsconfig.json": '{"extends": "./base"}',
        "base.json": '{ // Shared.\n"compilerOptions": {"baseUrl": "src", "paths": {"@/*": ["*"], "*": ["t/*"],}}}',
        "src/tax.ts": "export const rate = 1\n",
        "src/sum.ts": "export const sum = 1\n",
        "src/a.ts": "import { rate } from '@/tax'\n",
        "src/b.ts": "import { sum } from '@/sum'\n",
    }

    result = check(files, {"src/tax.ts": "export const fee = 1\n", "src/sum.ts": None, "src/c.ts": "import 'react'\n"})

    assert sorted(titles(result)) == ["`rate` is gone but still imported", "`src/sum` is gone but still imported"]


def test_a_typescript_call_must_fit_the_number_of_parameters(check):
    calls = "rate(1)\nrate(...all)\nrate(2)\n// @ts-expect-error\nrate()\n"
    files = {
        "tax.ts": "export function tax(this: void, a: number) {}\n",
        "index.ts": "export { tax } from './tax'\n",
        "a.ts": f"import {{ tax as rate }} from '.'\n{calls}",
        "shadowed.ts": "import { tax } from './tax'\nconst f = (tax: any) => tax(1)\n",
        "loose.js": "import { tax } from './tax'\ntax(1)\n",
    }

    [concern] = check(files, {"tax.ts": "export function tax(this: void, a: number, b: 1, c = 1, d?: 1) {}\n"}).concerns

    assert concern.title == "Call to `tax` does not fit its signature"
    assert [(each.path, each.line) for each in concern.evidence] == [("a.ts", 2), ("a.ts", 4), ("tax.ts", 1)]


def test_a_published_function_that_needs_more_arguments_is_reported(check):
    before = "export const tax = (a: 1) => a\nexport function sum(a: 1) {}\n"
    after = "export const tax = (a: 1, b: 1) => a\nexport function sum(a: 1, b?: 1) {}\n"

    result = check(manifest(main="dist/index.js") | {"src/index.ts": before}, {"src/index.ts": after})

    assert titles(result) == ["Public parameters of `tax` changed incompatibly"]


def test_a_deprecated_or_internal_export_may_go(check):
    files = {
        "index.js": "export { old } from './old'\n/** @internal */\nexport const inner = 1\nexport const fee = 1\n",
        "old.js": "/**\n * @deprecated\n */\nfunction old() {}\nexport { old }\n",
    }

    result = check(manifest() | files, {"index.js": "export const rate = 1\n"})

    assert titles(result) == ["`fee` is no longer exported by `shop`"]


def test_a_package_that_starts_its_main_file_is_an_application(check):
    files = manifest(main="index.js", scripts={"start": "node index.js"}) | {"index.js": "", "db.js": "exports.a = 1\n"}

    assert not check(files, {"db.js": None}).concerns
