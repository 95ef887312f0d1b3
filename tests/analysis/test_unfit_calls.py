INIT, CART, ORDER = "shop/__init__.py", "shop/cart.py", "shop/order.py"
APPLICATION = {"pyproject.toml": "[tool.poetry]\npackage-mode = false\n", INIT: ""}
CLASSES = """\
from dataclasses import dataclass
def total(items{0}): ...
class Cart:
    def __init__(self, owner{0}): ...
    def add(self, item{0}): ...
    @classmethod
    def load(cls, key{0}): ...
    @staticmethod
    def price(item{0}): ...
@dataclass
class Line:
    item: str
    {1}
"""
OLD, NEW = CLASSES.format("", ""), CLASSES.format(", tax", "tax: int")


def failing_lines(result, path):
    return sorted(e.line for c in result.concerns if c.path == path for e in c.evidence if e.path == path)


def test_stale_caller_is_a_blocker_in_the_callers_file(check):
    caller = "from .cart import total\ntotal([])\n"

    [concern] = check(APPLICATION | {CART: OLD, ORDER: caller}, {CART: NEW}).concerns

    assert (concern.path, concern.start_line, concern.severity) == (ORDER, 2, "blocker")
    assert concern.title == "Call to `total` does not fit its signature"
    assert "leaves out `tax`" in concern.body
    assert "`total(items, tax)`" in concern.body


def test_callers_are_found_through_reexports_aliases_and_inheritance(check):
    caller = """\
import shop.cart as c
from shop import add_up
from .gift import Gift
c.total([])
add_up([])
Gift("me")
Gift.load(1)
c.Cart.price(1)
c.Line("tea")
class Wrapped(Gift):
    def fill(self):
        self.add(1)
        super().add(1)
        Gift.add(self, 1)
"""
    between = {
        INIT: "from .cart import total as add_up\n",
        "shop/gift.py": "from .cart import *\nclass Gift(Cart): ...\n",
    }

    result = check(APPLICATION | between | {CART: OLD, ORDER: caller}, {CART: NEW})

    assert failing_lines(result, ORDER) == [4, 5, 6, 7, 8, 9, 12, 13, 14]


def test_new_call_must_fit_an_unchanged_signature(check):
    calls = "from .cart import *\ntotal(1, 2)\nCart(name=1)\nLine(1, item=1)\nCart(1).add(1)\nCart.load(key=1)\n"

    concerns = check(APPLICATION | {CART: OLD}, {ORDER: calls}).concerns

    assert [concern.body.partition(", so")[0] for concern in concerns] == [
        "This call passes 2 positional arguments where at most 1 fit",
        "This call passes `name`, which it does not accept by keyword",
        "This call passes `item` both by position and by keyword",
    ]


def test_call_that_may_fit_or_is_meant_to_fail_is_not_reported(check):
    caller = """\
import pytest
from . import cart
from .cart import Cart, total
total(*cart.ARGS)
total(**cart.OPTIONS)
def shadowed(total):
    total(1)
def rebound():
    made = Cart(1, 2)
    made = object()
    made.add(1)
with pytest.raises(TypeError):
    total(1)
with pytest.case.assertRaisesMessage(KeyError):
    total(1)
try:
    total(1)
except TypeError:
    pass
class Own(Cart):
    def add(self, item): ...
    def fill(self):
        self.add(1)
"""
    assert not check(APPLICATION | {CART: OLD, ORDER: caller}, {CART: NEW}).concerns


def test_overload_or_fitting_override_gives_only_a_hint(check):
    cart = """\
from typing import overload
@overload
def size(item): ...
def size(item): ...
class Base:
    def hook(self): ...
    def run(self): self.hook(1)
class Leaf(Base):
    def hook(self, level=0): ...
size()
"""
    result = check(APPLICATION, {CART: cart})

    assert not result.concerns
    assert [hint.partition(" ")[0] for hint in result.hints] == [f"{CART}:{line}:" for line in (7, 10)]


def test_calling_an_enumeration_does_not_run_its_constructor(check):
    cart = "import enum\nclass Size(enum.Enum):\n    def __init__(self, width, height): ...\nSize((1, 2))\n"

    assert not check(APPLICATION, {CART: cart}).concerns


def test_call_that_already_failed_is_not_reported(check):
    caller = "from .cart import total\ntotal()\n"

    assert not check(APPLICATION | {CART: OLD, ORDER: caller}, {CART: NEW}).concerns


def test_many_stale_callers_give_three_concerns_that_name_them_all(check):
    callers = {f"shop/user{n}.py": "from .cart import total\ntotal([])\n" for n in range(6)}

    concerns = check(APPLICATION | callers | {CART: OLD}, {CART: NEW}).concerns

    assert len(concerns) == 3
    assert "`shop/user5.py:2`" in concerns[-1].body
