"""Reads what was sent and posted in a review by the `propose` fixture."""

from tests.shop import concern

LFS = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 12\n"


def statuses(result):
    return {file["path"]: file["reason"] or file["status"] for file in result.json["files"]}


def comments(pull):
    return {(c["path"], c["start_line"] or c["line"], c["line"]): c["body"] for c in pull.review_comments}


def sent(model):
    return "\n".join(request.text for request in model.requests)


def answers(model):
    return [str(result["content"]) for result in model.of("correctness")[1].results]


def on(path, quote, line, **more):
    return concern(path=path, quote=quote, line=line, title=f"About {path} at {line}", **more)


def diff(model):
    """The diff in the latest review's first request."""
    return model.of("contract")[-1].text.split('kind="diff">')[1].split("</data")[0]


def changed_rows(model):
    return [row for row in diff(model).split("\n") if row[:1] in ("+", "-")]
