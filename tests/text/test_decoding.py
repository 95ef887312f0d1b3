import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from decisis.text.decoding import decode


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.text("ab ={\n\0\x1béßя日本─→😀"))
@example("é")
@example("→b я")
@example("a\0b\0")
@example("+/v8 looks like UTF-7")
@example("# coding: latin-1\nname = 'é'\n")
@example("<meta charset='shift_jis'>日本語")
def test_valid_utf_8_is_always_read_as_utf_8(text):
    assert (decode(text.encode()).text, decode(text.encode()).codec) == (text, "utf_8")
    assert all(decode(text.encode(codec)).text == text for codec in ("utf-8-sig", "utf-32"))


@settings(max_examples=300, derandomize=True, database=None, deadline=None)
@given(st.binary())
def test_any_bytes_are_read_with_the_lines_that_git_counts(content):
    decoded = decode(content)

    assert decoded.is_wide or decoded.text.count("\n") == content.count(b"\n")


@pytest.mark.parametrize(
    ("codec", "text"),
    [
        ("utf-16", "x"),
        ("cp1252", "Ça coûte très cher: 5 €"),
        ("cp1252", "Größe der Übersicht ändern"),
        ("cp1252", "Montréal"),
        ("cp1251", "Проверить общую сумму заказа"),
        ("big5", "檢查訂單上的商品總金額"),
        ("cp932", "①注文の合計金額を表示する"),
        ("euc_kr", "주문의 총 금액을 확인합니다"),
        ("gb2312", "检查订单上的商品总金额"),
    ],
)
def test_encodings_that_people_save_are_read(codec, text):
    source = f"// {text}\nint total(int price) {{ return price + 1; }}\n"

    assert decode(source.encode(codec)).text == source
