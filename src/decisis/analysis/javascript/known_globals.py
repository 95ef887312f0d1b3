"""Names that a runtime or a common tool provides. Most with a capital are left to the caution of the check."""

import re

_WORDS = """
undefined NaN Infinity globalThis arguments eval isNaN isFinite parseInt parseFloat escape unescape encodeURI
decodeURI encodeURIComponent decodeURIComponent Object Function Boolean Symbol Number BigInt Math Date String RegExp
Map Set JSON Promise Proxy Reflect Intl Atomics Iterator Temporal DataView FinalizationRegistry require module exports
process global Buffer console fetch crypto performance structuredClone queueMicrotask atob btoa setTimeout setInterval
setImmediate clearTimeout clearInterval clearImmediate reportError gc window self document navigator location history
screen top parent frames opener origin name event status length open close stop print focus blur alert confirm prompt
caches clients registration localStorage sessionStorage indexedDB cookieStore customElements scheduler navigation
visualViewport devicePixelRatio matchMedia getComputedStyle getSelection postMessage importScripts skipWaiting
addEventListener removeEventListener dispatchEvent requestAnimationFrame cancelAnimationFrame requestIdleCallback
cancelIdleCallback createImageBitmap innerWidth innerHeight outerWidth outerHeight pageXOffset pageYOffset
isSecureContext trustedTypes crossOriginIsolated speechSynthesis Blob Headers Request Response FormData Worker Image
Audio Option Node Text Element Document Window Range Selection Comment Notification Storage Cache Location History
Navigator CSS Deno Bun chrome browser define describe it test expect suite context specify before after beforeEach
afterEach beforeAll afterAll jest vi jasmine spyOn fail pending xit fit xdescribe fdescribe cy Cypress jQuery $ _
React JSX assert expectTypeOf assertType
"""
_FAMILIES = re.compile(
    r"__.*|on[a-z]+|scroll\w*|screen\w*|\w*(Error|Exception|Array|Event|Stream|Observer|Element|Channel|Port)"
    r"|(HTML|SVG|DOM|CSS|URL|RTC|IDB|XML|Web|Weak|Abort|Event|File|Media|Performance|Crypto|Subtle|Text|Shared|Array"
    r"|Readable|Writable|Transform|Document|Shadow|Node|Image|Audio|Canvas|Offscreen|Service)([A-Z]\w*)?"
)
_KNOWN = frozenset(_WORDS.split())


def is_known_global(name: str) -> bool:
    return name in _KNOWN or bool(_FAMILIES.fullmatch(name))
