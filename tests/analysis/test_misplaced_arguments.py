CART, ORDER = "shop/_cart.py", "shop/order.py"
SHOP = {"shop/__init__.py": "", CART: "def total(items, tax=0, fee=0, tip=0): ...\n"}


def calling(*calls):
    body = "".join(f"    total({arguments})\n" for arguments in calls)
    return {ORDER: f"from ._cart import total\ndef pay(items, tax, fee, tip, **more):\n{body}"}


def test_dropped_argument_that_shifts_the_rest_is_reported(check):
    [concern] = check(SHOP | calling("items, tax, fee, tip"), calling("items, fee, tip, **more")).concerns

    assert (concern.path, concern.start_line, concern.lenses) == (ORDER, 3, ("correctness",))
    assert "`fee` lands in `tax` and `tip` lands in `fee`" in concern.body


def test_reordered_signature_is_reported_at_the_unchanged_call(check):
    [concern] = check(SHOP | calling("items, tax, fee"), {CART: "def total(items, fee=0, tax=0): ...\n"}).concerns

    assert (concern.path, concern.severity) == (ORDER, "important")


def test_argument_that_misses_the_parameter_added_for_it_is_reported(check):
    before = SHOP | {CART: "def total(items, tax=0): ...\n"} | calling("items")

    [concern] = check(before, SHOP | calling("items, fee")).concerns

    assert "`fee` lands in `tax`" in concern.body


def test_call_made_both_ways_round_is_only_a_hint(check):
    result = check(SHOP | calling("items, tax, fee"), calling("items, tax, fee", "items, fee, tax"))

    assert (result.concerns, len(result.hints)) == ((), 1)


def test_arguments_that_were_already_astray_are_not_reported(check):
    result = check(SHOP | calling("items, fee, tip"), calling("[], fee, tip"))

    assert (result.concerns, result.hints) == ((), ())
