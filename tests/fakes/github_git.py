"""The Git Data routes, which write objects into the origin, and the rule that demands signed commits."""

import base64
import tempfile
import time

from tests.fakes.github_http import require

MODES = ("100644", "100755", "120000")
SIGNATURE = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n dummy\n -----END PGP SIGNATURE-----"
SIGNATURE_RULE = """#!/bin/sh
while read old new ref; do
  case $ref in refs/heads/{branches}) ;; *) continue ;; esac
  for commit in $(git rev-list $new --not --branches); do
    git cat-file commit $commit | grep -q '^gpgsig ' && continue
    echo "error: GH013: Repository rule violations found for $ref."
    echo "- Commits must have verified signatures."
    exit 1
  done
done
"""


def require_signatures(hub, branches="*"):
    """Refuses a push of unsigned commits to the branches that match a shell pattern."""
    hook = hub.origin.path / ".git/hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(SIGNATURE_RULE.format(branches=branches))
    hook.chmod(0o755)


def is_signed(hub, ref):
    return SIGNATURE in hub.origin.git("cat-file", "commit", ref)


def create_blob(hub, request):
    content, encoding = request.body["content"], request.body.get("encoding", "utf-8")
    require(encoding in ("utf-8", "base64"), "encoding must be utf-8 or base64")
    return _described(hub, "blob", base64.b64decode(content) if encoding == "base64" else content.encode())


def create_tree(hub, request):
    base, entries = request.body.get("base_tree"), request.body["tree"]
    require(entries, "Invalid tree info")
    require(not base or _type(hub, base) == "tree", "base_tree is not a valid tree oid")
    rows = "".join(_index_row(hub, entry, base) for entry in entries)
    with tempfile.TemporaryDirectory() as folder:
        index = {"GIT_INDEX_FILE": f"{folder}/index"}
        hub.origin.git("read-tree", base or "--empty", env=index)
        hub.origin.git("update-index", "-z", "--index-info", stdin=rows.encode(), env=index)
        sha = hub.origin.git("write-tree", env=index)
    listed = (row.split(None, 3) for row in hub.origin.git("ls-tree", "-z", sha).split("\0")[:-1])
    tree = [dict(zip(("mode", "type", "sha", "path"), row, strict=True)) for row in listed]
    return {"sha": sha, "url": f"{hub.repo_url}/git/trees/{sha}", "tree": tree, "truncated": False}


def create_commit(hub, request):
    """Signs only for a bot, and only if the request names no author, committer or signature."""
    body, parents = request.body, request.body.get("parents", [])
    is_empty = body["tree"] == hub.origin.git("hash-object", "-t", "tree", "--stdin")
    require(is_empty or _type(hub, body["tree"]) == "tree", "Tree SHA does not exist")
    require(all(_type(hub, parent) == "commit" for parent in parents), "Parent SHA does not exist")
    signs = hub.login.endswith("[bot]") and not {"author", "committer", "signature"} & body.keys()
    author = body.get("author", {"name": hub.login, "email": f"{hub.login}@users.noreply.example.invalid"})
    committer = {"name": "GitHub", "email": "noreply@example.invalid"} if signs else body.get("committer", author)
    people = {"author": author, "committer": committer}
    lines = [
        f"tree {body['tree']}",
        *(f"parent {parent}" for parent in parents),
        *(f"{role} {who['name']} <{who['email']}> {int(time.time())} +0000" for role, who in people.items()),
        *([SIGNATURE] if signs else []),
        "",
        body["message"],
    ]
    verification = {"verified": signs, "reason": "valid" if signs else "unsigned"}
    created = _described(hub, "commit", "\n".join(lines).encode())
    return created | people | {"message": body["message"], "verification": verification}


def _index_row(hub, entry, base):
    path = entry["path"]
    require(entry["mode"] in MODES and entry["type"] == "blob", "Must supply a valid tree.mode and tree.type")
    require(("sha" in entry) != ("content" in entry), "Must supply either tree.sha or tree.content")
    sha = _described(hub, "blob", entry["content"].encode())["sha"] if "content" in entry else entry["sha"]
    if sha is None:
        require(base and _type(hub, f"{base}:{path}"), "The file to delete does not exist")
        return f"0 {base}\t{path}\0"
    require(_type(hub, sha) == "blob", f"tree.sha {sha} is not a valid blob")
    return f"{entry['mode']} {sha}\t{path}\0"


def _described(hub, kind, content):
    """Writes an object."""
    sha = hub.origin.git("hash-object", "-w", "-t", kind, "--stdin", stdin=content)
    return {"sha": sha, "url": f"{hub.repo_url}/git/{kind}s/{sha}"}


def _type(hub, name):
    return hub.origin.git("cat-file", "-t", name, check=False)
