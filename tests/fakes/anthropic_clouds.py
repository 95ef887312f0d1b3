"""Claude as Bedrock and Vertex serve it: their paths, credentials, model ids, errors and streams."""

import base64
import hashlib
import hmac
import json
import re
import struct
import zlib
from urllib.parse import parse_qs, quote, unquote

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from tests.fakes.anthropic import STREAM, FakeAnthropic
from tests.fakes.anthropic_steps import ApiError, require

_SIGNATURE = re.compile(r"AWS4-HMAC-SHA256 Credential=(\w+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)")


class _Cloud(FakeAnthropic):
    path: re.Pattern

    def __init__(self):
        super().__init__("dummy-cloud-token-4444")
        self.allows_strict = False
        self.model_ids = set()

    def _is_message(self, route):
        return bool(self.path.fullmatch(route))

    def _unwrap(self, route, request):
        body, found = request.body, self.path.fullmatch(route)
        require(body.pop("anthropic_version", None), "anthropic_version: Field required")
        for name in ("model", "cache_control"):
            require(name not in body, f"{name}: Extra inputs are not permitted")
        if any("strict" in tool for tool in body.get("tools", ())) and not self.allows_strict:
            raise ApiError("structured outputs are not allowed", violation=False)
        self.model_ids.add(unquote(found["model"]))
        body |= self._addressed(found, body)


class FakeBedrock(_Cloud):
    path = re.compile(r"POST /model/(?P<model>[^/]+)/invoke(?P<stream>-with-response-stream)?")
    stream_headers = STREAM | {"content-type": "application/vnd.amazon.eventstream"}
    region, key_id, secret, session = "eu-west-1", "DUMMYKEYID5555", "dummy-aws-secret-6666", "dummy/session+7" * 40

    @property
    def variables(self):
        return {
            "ANTHROPIC_BEDROCK_BASE_URL": self.url,
            "AWS_REGION": self.region,
            "AWS_ACCESS_KEY_ID": self.key_id,
            "AWS_SECRET_ACCESS_KEY": self.secret,
            "AWS_SESSION_TOKEN": self.session,
        }

    def _admit(self, http):
        sent = http.headers.get("authorization", "")
        signed = _SIGNATURE.fullmatch(sent)
        if sent != f"Bearer {self.key}" and not (signed and self._is_signed(http, *signed.groups())):
            session = http.headers.get("x-amz-security-token")
            message = f"The signature does not match. The canonical request had x-amz-security-token:{session}"
            raise ApiError(message, 403, violation=False)

    def _is_signed(self, http, key_id, scope, names, signature):
        headers = "".join(f"{name}:{' '.join(http.headers[name].split())}\n" for name in names.split(";"))
        canonical = "\n".join(("POST", quote(http.path), "", headers, names, hashlib.sha256(http.raw).hexdigest()))
        digest = hashlib.sha256(canonical.encode()).hexdigest()
        key = f"AWS4{self.secret}".encode()
        for part in (*scope.split("/"), f"AWS4-HMAC-SHA256\n{http.headers['x-amz-date']}\n{scope}\n{digest}"):
            key = hmac.digest(key, part.encode(), "sha256")
        sent = (key_id, scope[9:], http.headers["x-amz-security-token"], signature)
        return sent == (self.key_id, f"{self.region}/bedrock/aws4_request", self.session, key.hex())

    def _addressed(self, found, body):
        require("stream" not in body, "stream: Extra inputs are not permitted")
        profile = r"(?:arn:aws:bedrock:[\w-]+:\d+:inference-profile/)?(?:global|eu)\.anthropic\.(claude-[\w-]+)"
        if not (model := re.fullmatch(profile, unquote(found["model"]))):
            raise ApiError("The provided model identifier is invalid.", violation=False)
        return {"model": model[1], "stream": bool(found["stream"])}

    def _refusal(self, refusal):
        return {"message": str(refusal)}

    def _frame(self, event):
        if event["type"] == "error":
            kind = {":message-type": "exception", ":exception-type": "throttlingException"}
            return _event(kind, {"message": "Too many tokens, please wait before trying again."})
        chunk = {"bytes": base64.b64encode(json.dumps(event).encode()).decode()}
        return _event({":message-type": "event", ":event-type": "chunk"}, chunk)


def _event(headers, payload):
    """One message of AWS's event stream encoding."""
    head = b"".join(
        struct.pack(f"!B{len(name)}sBH{len(value)}s", len(name), name.encode(), 7, len(value), value.encode())
        for name, value in (headers | {":content-type": "application/json"}).items()
    )
    body = json.dumps(payload).encode()
    return _checksummed(_checksummed(struct.pack("!II", len(head) + len(body) + 16, len(head))) + head + body)


def _checksummed(data):
    return data + struct.pack("!I", zlib.crc32(data))


class FakeVertex(_Cloud):
    """Also Google's token endpoint, for one service account."""

    path = re.compile(
        r"POST /v1/projects/acme-ci/locations/(?:global|europe-west1)/publishers/anthropic/models/"
        r"(?P<model>[^/:]+):(?P<verb>streamRawPredict|rawPredict)"
    )
    account_is_disabled = False

    def sign_in(self, folder):
        """The variables of a job that holds the account's key."""
        self._key = rsa.generate_private_key(65537, 1024)
        pem = self._key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        account = {
            "type": "service_account",
            "project_id": "acme-ci",
            "client_email": "review@example.invalid",
            "private_key": pem.decode(),
            "token_uri": f"{self.url}/token",
        }
        (folder / "account.json").write_text(json.dumps(account))
        return {
            "ANTHROPIC_VERTEX_BASE_URL": f"{self.url}/v1",
            "GOOGLE_APPLICATION_CREDENTIALS": str(folder / "account.json"),
            "GOOGLE_CLOUD_PROJECT": "acme-ci",
            "CLOUD_ML_REGION": "global",
        }

    def serve(self, http):
        if http.path != "/token":
            super().serve(http)
        elif self.account_is_disabled:
            http.answer(400, {"error": "invalid_grant", "error_description": "The account is disabled."})
        else:
            signed, _, signature = parse_qs(http.raw)[b"assertion"][0].rpartition(b".")
            signature = base64.urlsafe_b64decode(signature + b"==")
            self._key.public_key().verify(signature, signed, padding.PKCS1v15(), hashes.SHA256())
            http.answer(200, {"access_token": self.key, "token_type": "Bearer", "expires_in": 3600})

    def _admit(self, http):
        if http.headers.get("authorization") != f"Bearer {self.key}":
            raise ApiError("Request had invalid authentication credentials.", 401)

    def _addressed(self, found, body):
        require(bool(body.get("stream")) == (found["verb"] == "streamRawPredict"), "stream: disagrees with the path")
        return {"model": found["model"]}

    def _refusal(self, refusal):
        return [{"error": {"code": refusal.status, "message": str(refusal)}}]
