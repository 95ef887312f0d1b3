INIT, CART, ORDER = "shop/__init__.py", "shop/cart.py", "shop/order.py"
TOTAL = "def total(): ...\n"
ADD = "    def add(self):\n        return 1\n"


def test_moved_name_still_read_from_its_module_is_one_blocker(check):
    users = {ORDER: "from . import cart\ncart.total()\n", "tests/test_a.py": "import shop.cart\nshop.cart.total\n"}

    [concern] = check({INIT: "", CART: TOTAL} | users, {CART: "", "shop/sums.py": TOTAL}).concerns

    assert (concern.severity, concern.title) == ("blocker", "`shop.cart.total` is gone but still used")
    assert (concern.path, concern.base_lines) == (CART, (1, 1))
    assert "`total` now lives in `shop.sums`" in concern.body
    assert [e.path for e in concern.evidence] == list(users)


def test_removed_method_is_reported_where_the_receiver_is_certain(check):
    user = """\
from .cart import Cart
class Gift(Cart):
    def fill(self, other):
        self.add()
        super().add()
        Cart.add(self)
        other.add()
"""
    [concern] = check({INIT: "", CART: f"class Cart:\n{ADD}", ORDER: user}, {CART: "class Cart: ...\n"}).concerns

    assert concern.title == "`Cart.add` is gone but still used"
    assert [e.line for e in concern.evidence] == [4, 5, 6]


def test_method_that_something_else_may_supply_is_not_reported(check):
    run = "    def run(self):\n        self.add()\n"
    heads = {
        "up": f"class Base:\n{ADD}class Cart(Base):\n{run}",
        "down": f"class Cart:\n{run}class Gift(Cart):\n{ADD}",
        "foreign": f"import orm\nclass Cart(orm.Model):\n{run}",
        "served": f"class Cart:\n{run}    def __getattr__(self, name): ...\n",
        "assigned": f"class Cart:\n{run}    def start(self):\n        self.add = print\n",
    }
    before = {f"shop/{name}.py": f"class Cart:\n{run}{ADD}" for name in heads}

    result = check({INIT: ""} | before, {f"shop/{name}.py": text for name, text in heads.items()})

    assert not result.concerns
    assert any(hint.startswith("shop/foreign.py:4: ") for hint in result.hints)


def test_guarded_read_is_not_reported(check):
    users = {
        ORDER: "from . import _cart\ntry:\n    _cart.total()\nexcept AttributeError:\n    pass\n",
        "shop/probe.py": "from . import _cart\nif hasattr(_cart, 'total'):\n    _cart.total()\n",
    }

    assert not check({INIT: "", "shop/_cart.py": TOTAL} | users, {"shop/_cart.py": ""}).concerns


def test_receiver_is_known_from_an_annotation_or_from_the_constructor(check):
    user = """\
from .cart import Cart
def fill(cart: Cart, spare: "Cart", maybe: Cart | None, *many: Cart):
    cart.add()
    spare.add()
    maybe.add()
    many.add()
class Order:
    def __init__(self):
        self.cart = Cart()
        self.swapped = Cart()
    def fill(self, other):
        self.cart.add()
        self.swapped = other
        self.swapped.add()
"""
    [concern] = check({INIT: "", CART: f"class Cart:\n{ADD}", ORDER: user}, {CART: "class Cart: ...\n"}).concerns

    assert [e.line for e in concern.evidence] == [3, 4, 5, 12]


def test_removed_member_of_an_enumeration_is_reported(check):
    size = "import enum\nclass Size(enum.Enum):\n    SMALL = 1\n"
    before = {INIT: "", CART: size + "    LARGE = 2\n", ORDER: "from .cart import Size\nSize.LARGE\n"}

    assert [c.title for c in check(before, {CART: size}).concerns] == ["`Size.LARGE` is gone but still used"]


def test_removed_entry_point_is_a_blocker(check):
    project = '[project]\nname = "shop"\n[project.scripts]\nshop = "shop._cli:main"\nsum = "shop._cli:total"\n'
    before = {"pyproject.toml": project, INIT: "", "shop/_cli.py": TOTAL + "def main(): ...\n"}

    [concern] = check(before, {"shop/_cli.py": TOTAL}).concerns

    assert (concern.title, concern.base_lines) == ("`shop._cli.main` is gone but still an entry point", (2, 2))
