import pytest

from decisis.text.masking import Redactor

ROW = "QUJD" * 16


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        ("key: {}", "sk-ant-" + "dummy0" * 4),
        ("git push https://{}@host", "ghp_" + "0" * 36),
        ('"db_password": "{}",', "dummy-pass-0000-1111"),
        ("AWS_SECRET_ACCESS_KEY={}", "d0mmy/K7" * 5),
        ("Bearer {}", "eyJ" + "a1" * 8 + ".eyJ" + "b2" * 8 + ".c3c3"),
        ("Bearer {}", "ya29." + "a1" * 12),
        ("Bearer {}", "ABSK" + "a1" * 40),
        ("api_key: {} # staging", "dummy-key-0000-1111"),
        ('API_KEY: str = "{}"', "dummy$key!0000%1111"),
        ("postgres://app:{}@db/shop", "dummy0pass"),
        ("-----BEGIN PRIVATE KEY-----\n+12\t{}\n-----END PRIVATE KEY-----", ROW),
    ],
)
def test_a_recognised_secret_is_masked_there_and_wherever_it_comes_again(text, secret):
    redact = Redactor()

    assert redact(text.format(secret)) == text.format("[redacted]")
    assert redact(f"It is {secret}.") == "It is [redacted]."


@pytest.mark.parametrize(
    "code",
    [
        'token = "end_of_statement_marker"',
        'SECRET = "deploy/k8s-v2/app.yaml"',
        "token: Sha256TokenProvider",
        "token = self.sha256_digest_value",
        'api_key = os.environ["API_KEY"]',
        'cache_key = "user-2026-12-25-list"',
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert Redactor(["x"])(code) == code
