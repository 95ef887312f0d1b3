"""The small project that most tests review, and what a scripted model says about it."""

from tests.fakes.anthropic import call

FILLER = "".join(f"SETTING_{n} = {n}\n" for n in range(60))
CART = f"""\
def total(items):
    return sum(item.price for item in items)


def average(items):
    if not items:
        return 0
    return total(items) / len(items)


{FILLER}

def receipt(items):
    return open("receipt.txt").read()
"""
BUGGY_CART = CART.replace("    if not items:\n        return 0\n    return total(items) / len(items)\n", "").replace(
    "def average(items):\n", "def average(items):\n    count = len(items)\n    return total(items) / count\n"
)
REPORT = "from cart import average\n\nprint(average([]))\n"


def concern(**changes):
    return {
        "path": "cart.py",
        "quote": "    return total(items) / count",
        "line": 7,
        "severity": "blocker",
        "title": "An empty cart divides by zero",
        "body": "`average([])` raises ZeroDivisionError now that the guard is gone.",
        **changes,
    }


def raises(*concerns):
    return call("submit_concerns", concerns=list(concerns))


def ruling(number, verdict="confirmed", **more):
    return {"id": f"c{number}", "verdict": verdict, "note": "Followed from the caller.", **more}


def rules(*rulings):
    return call("submit_verdicts", verdicts=list(rulings))


def agreeable(request):
    """Reviewers find nothing, and the verifier confirms whatever it is given."""
    if request.role != "verifier":
        return raises()
    return rules(*(ruling(n) for n in range(1, request.text.count('"id": "c') + 1)))


def skill(name, lens="correctness", paths="", body="Flag it.", description="About carts."):
    scope = f'  decisis-paths: "{paths}"\n' if paths else ""
    text = f"---\nname: {name}\ndescription: {description}\nmetadata:\n  decisis-lens: {lens}\n{scope}---\n{body}\n"
    return {f".claude/skills/{name}/SKILL.md": text}


def on_main(shop, files):
    shop.git("checkout", "-q", "main")
    shop.commit(files)
    shop.git("checkout", "-q", "topic")
