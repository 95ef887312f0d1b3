from decisis.context.attributes import LinguistAttributes

ROOT = """\
# * linguist-generated
*.js text linguist-generated
/top.txt linguist-generated=true
gen linguist-generated
out/ linguist-generated
api/* linguist-generated
sdk/** linguist-generated
**/auto/*.c linguist-generated
a/**/z.[ch] linguist-generated
"my file.txt" linguist-generated
\\[id\\].ts linguist-generated
keep.js -linguist-generated
"""
PATHS = [
    *("x.js", "a/x.js", "keep.js", "sdk/keep.js", "top.txt", "a/top.txt", "gen/x", "a/gen", "out/x", "api/x"),
    *("api/a/x", "b/api/x", "sdk/a/b", "sdk", "auto/x.c", "a/auto/x.c", "auto/a/x.c", "a/z.c", "a/b/c/z.h"),
    *("my file.txt", "[id].ts", "i.ts", "web/x.js", "web/a/x.js", "web/y.js", "X.JS"),
]


def test_attributes_are_read_as_git_reads_them(repo):
    web = "/x.js linguist-generated=false\r\ny.js !linguist-generated\r\n"
    commit = repo.commit({".gitattributes": ROOT, "web/.gitattributes": web})
    attributes = LinguistAttributes(repo.workspace(), commit)
    meaning = {"set": True, "true": True, "unset": False, "false": False, "unspecified": None}

    said = repo.git("check-attr", "-z", "linguist-generated", "--", *PATHS).split("\0")[2::3]

    assert {path: attributes.value(path, "linguist-generated") for path in PATHS} == {
        path: meaning[value] for path, value in zip(PATHS, said, strict=True)
    }
