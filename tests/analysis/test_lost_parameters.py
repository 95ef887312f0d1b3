INIT, CART = "shop/__init__.py", "shop/cart.py"


def functions(signatures):
    return "".join(f"def f{index}({signature}): ...\n" for index, signature in enumerate(signatures))


def test_every_break_in_a_file_is_named_in_one_concern(check):
    cases = [
        ("a, b", "a", "`b` is removed"),
        ("a", "b", "`a` is replaced by `b`"),
        ("a, b", "b, a", "`a` and `b` changed position (`a` from 1 to 2)"),
        ("a, b=1", "a, *, b=1", "`b` is now keyword-only"),
        ("a", "a, /", "`a` is now positional-only"),
        ("a=1", "a, b", "`a` and `b` are now required"),
        ("a, *args, **kwargs", "a", "`*args` is removed; `**kwargs` is removed"),
    ]
    old, new, faults = zip(*cases, strict=True)

    [concern] = check({INIT: "", CART: functions(old)}, {CART: functions(new)}).concerns

    assert (concern.path, concern.start_line, concern.severity) == (CART, 1, "important")
    assert concern.body.split("\n\n")[1].split("\n") == [f"- `f{n}`: {fault}." for n, fault in enumerate(faults)]


def test_compatible_signatures_are_not_reported(check):
    cases = [("a", "a, b=1"), ("a, /", "b, /"), ("*, a, b", "b, a"), ("a, _b=1", "a"), ("*, a=1", "**options")]
    old, new = zip(*cases, strict=True)

    assert not check({INIT: "", CART: functions(old)}, {CART: functions(new)}).concerns


def test_reexported_class_is_reported_in_the_file_that_defines_it(check):
    text = "class Cart:\n    def __init__(self, {0}): ...\n    def add(self, {0}): ...\n    def _sum(self, {0}): ...\n"
    text += "def helper({0}): ...\n"
    before = {INIT: "from ._cart import Cart\n", "shop/_cart.py": text.format("a")}

    [concern] = check(before, {"shop/_cart.py": text.format("b")}).concerns

    assert (concern.path, concern.start_line) == ("shop/_cart.py", 2)
    assert concern.title == "Public parameters of `Cart` and `Cart.add` changed incompatibly"


def test_function_is_followed_to_the_private_module_it_moved_to(check):
    before = {INIT: "from ._old import f0\n", "shop/_old.py": functions(["a"])}
    after = {INIT: "from ._new import f0\n", "shop/_old.py": None, "shop/_new.py": functions(["b"])}

    [concern] = check(before, after).concerns

    assert concern.path == "shop/_new.py"


def test_deprecated_parameter_and_shim_are_honoured(check):
    imports = "from warnings import warn\nfrom shims import renamed\n"
    before = """\
def warned(a, old=None):
    if old is not None:
        warn("Going away.", DeprecationWarning)
def decorated(old): ...
def starred(a, b=1): ...
"""
    after = "def warned(a): ...\n@renamed(old='new')\ndef decorated(new): ...\ndef starred(a, *args, b=1): ...\n"

    assert not check({INIT: "", CART: imports + before}, {CART: imports + after}).concerns


def test_application_has_no_public_parameters(check):
    application = {"pyproject.toml": "[tool.poetry]\npackage-mode = false\n", INIT: ""}

    assert not check(application | {CART: functions(["a"])}, {CART: functions(["b"])}).concerns
