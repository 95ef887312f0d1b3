"""The part of GitHub's GraphQL graph that the fake has."""

from functools import partial

from tests.fakes.graphql_projection import FieldError, connection


def graph(hub):
    def repository(owner, name):
        if f"{owner}/{name}".lower() != hub.slug.lower():
            raise FieldError("NOT_FOUND", f"Could not resolve to a Repository named '{owner}/{name}'.")
        return _repository(hub.slug, hub.private) | {
            "pullRequest": pull_request,
            "pullRequests": partial(_merged_pulls, hub),
        }

    def pull_request(number):
        _need(hub, "pull-requests")
        if number not in hub.pulls:
            raise FieldError("NOT_FOUND", f"Could not resolve to a PullRequest with the number of {number}.")
        return _pull(hub, hub.pulls[number])

    def writable_thread(id):
        if not (hub.allows("pull-requests", "write") and hub.allows("contents", "write")):
            raise FieldError("FORBIDDEN", "Resource not accessible by integration")
        for pull in hub.pulls.values():
            for first in pull.threads():
                if f"T_{first['id']}" == id:
                    return pull, first
        raise FieldError("NOT_FOUND", "Could not resolve to a node with that id.")

    def resolve(input):
        pull, first = writable_thread(input["threadId"])
        pull.resolved[first["id"]] = hub.login
        return _node("ResolveReviewThreadPayload", thread=_thread(pull, first))

    def unresolve(input):
        pull, first = writable_thread(input["threadId"])
        pull.resolved.pop(first["id"], None)
        return _node("UnresolveReviewThreadPayload", thread=_thread(pull, first))

    return {
        "query": _node("Query", viewer=_node("User", login=hub.login), repository=repository),
        "mutation": _node("Mutation", resolveReviewThread=resolve, unresolveReviewThread=unresolve),
    }


def _node(typename, **fields):
    return {"__typename": typename, **fields}


def _need(hub, *scopes):
    if not all(hub.allows(scope, "read") for scope in scopes):
        raise FieldError("FORBIDDEN", "Resource not accessible by integration")


def _repository(slug, private):
    return _node("Repository", nameWithOwner=slug, isPrivate=private)


def _pull(hub, pull):
    def issue(number, title, body, slug=hub.slug, private=hub.private):
        return _node("Issue", number=number, title=title, body=body, repository=_repository(slug, private))

    def issues(first=None, last=None, after=None):
        page = connection([issue(*fields) for fields in pull.issues])(first, last, after)
        _need(hub, "issues")
        return page

    commits = [_node("PullRequestCommit", commit=_commit(hub, pull, sha)) for sha in pull.commits()]
    threads = connection([_thread(pull, first) for first in pull.threads()])
    return _node("PullRequest", closingIssuesReferences=issues, commits=connection(commits), reviewThreads=threads)


def _merged_pulls(hub, states, baseRefName, orderBy, first=None, after=None):
    _need(hub, "pull-requests")
    assert (states, orderBy) == ("MERGED", {"field": "UPDATED_AT", "direction": "DESC"}), "The fake has no other."
    merged = [pull for pull in hub.pulls.values() if pull.merged_at and pull.base == baseRefName]
    merged.sort(key=lambda pull: pull.merged_at, reverse=True)
    return connection(list(map(_merged_pull, merged)))(first, None, after)


def _merged_pull(pull):
    return _node(
        "PullRequest",
        number=pull.number,
        createdAt=pull.created_at,
        headRefName=pull.branch or f"change-{pull.number}",
        headRefOid=pull.head_sha,
        baseRefOid=pull.base_sha,
        author=_actor(pull.author),
        mergedBy=pull.merged_by and _actor(pull.merged_by),
    )


def _actor(login):
    return _node("Bot" if login.endswith("[bot]") else "User", login=login.removesuffix("[bot]"))


def _thread(pull, first):
    login = pull.resolved.get(first["id"])
    comments = [c for c in pull.review_comments if first["id"] in (c["id"], c.get("in_reply_to_id"))]
    return _node(
        "PullRequestReviewThread",
        id=f"T_{first['id']}",
        isResolved=bool(login),
        resolvedBy=login and _node("User", login=login),
        comments=connection([_review_comment(pull, comment) for comment in comments]),
    )


def _review_comment(pull, comment):
    review = next((r for r in pull.reviews if r["id"] == comment.get("pull_request_review_id")), None)
    return _node(
        "PullRequestReviewComment",
        fullDatabaseId=str(comment["id"]),
        pullRequestReview=review and _node("PullRequestReview", body=review["body"]),
    )


def _commit(hub, pull, sha):
    def rollup():
        _need(hub, "checks", "statuses")
        contexts = [*(_check(*c) for c in pull.checks), *(_status(*s) for s in pull.statuses)]
        if not contexts or sha != pull.head_sha:
            return None
        return _node("StatusCheckRollup", contexts=connection(contexts))

    return _node("Commit", oid=sha, statusCheckRollup=rollup)


def _check(name, conclusion, title, summary):
    status, conclusion = ("COMPLETED", conclusion.upper()) if conclusion else ("IN_PROGRESS", None)
    return _node("CheckRun", name=name, status=status, conclusion=conclusion, title=title, summary=summary)


def _status(context, state, description):
    return _node("StatusContext", context=context, state=state.upper(), description=description)
