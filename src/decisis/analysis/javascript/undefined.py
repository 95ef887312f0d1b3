"""Finds names that the change left undefined.

A global can come from anywhere. So a name is a blocker only if the change removed its binding, and is important if it
looks like a typo. Otherwise it gives only a hint.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from itertools import islice
from posixpath import join

from decisis.analysis.concerns import identify_places, listing_is
from decisis.analysis.javascript.file import FileScope, scope_of, specifier_of
from decisis.analysis.parsed_change import MAX_HINTS, ParsedChange, is_in_family
from decisis.analysis.result import CheckResult
from decisis.analysis.symbols.source import MAX_WORDS, ParsedFile, any_word, line_of
from decisis.models import Concern, Severity, most_severe
from decisis.text.paths import ancestors

MAX_OTHER_FILES = 40
MAX_NAMES_IN_FILE = 50
# What is imported from one of these is often a global too.
_GLOBALS_PACKAGE = re.compile(
    r"^(node:(perf_hooks|stream/web|worker_threads|test)$|bun:test|#imports|(vitest|mocha|chai|undici|k6)(/|$))|poly-?fill|ponyfill|shim|globals?\b|fetch\b|core-js"
)
_AUTO_IMPORTS = re.compile(r'"(nuxt\w*|nitro(pack)?|wxt|[^"]*auto-?imports?[^"]*|unimport)"\s*:')
_MODULE = re.compile(r"(?m)^\s*(import|export)\b|\brequire\(|\bmodule\.exports\b")
_OPAQUE = re.compile(r"\bwith\s*\(|\beval\(|eslint-disable[^\n]*no-undef|@ts-nocheck|@flow\b")
_SETTINGS = re.compile(r"eslint|jshint|biome|oxlint|\.conf(ig)?\.|\.d\.[cm]?ts$|(^|/)package\.json$|\.html$")

# Globals that a runtime or a common tool provides.
_GLOBAL_NAMES = """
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
_GLOBAL_PATTERN = re.compile(
    r"__.*|on[a-z]+|scroll\w*|screen\w*|\w*(Error|Exception|Array|Event|Stream|Observer|Element|Channel|Port)"
    r"|(HTML|SVG|DOM|CSS|URL|RTC|IDB|XML|Web|Weak|Abort|Event|File|Media|Performance|Crypto|Subtle|Text|Shared|Array"
    r"|Readable|Writable|Transform|Document|Shadow|Node|Image|Audio|Canvas|Offscreen|Service)([A-Z]\w*)?"
)
_KNOWN_GLOBALS = frozenset(_GLOBAL_NAMES.split())


@dataclass(frozen=True, slots=True)
class UndefinedName:
    name: str
    path: str
    line: int
    lost_at: int | None  # The base line that bound it.
    meant: str | None  # A name in the file that is spelt almost alike.
    is_in_module: bool  # Scripts share their top-level names.
    severity: Severity | None = None  # None if it may well be a global.


def find_undefined_names(code: ParsedChange) -> list[UndefinedName]:
    in_files = (found for path in filter(code.is_checked, code.after) for found in _newly_unbound(code, path))
    unbound = list(islice(in_files, MAX_WORDS))
    if not unbound:
        return []
    pattern = re.compile(any_word({found.name for found in unbound}))
    holders: dict[str, set[str]] = {found.name: set() for found in unbound}
    for match in code.head.repo.grep(code.head.commit, pattern.pattern):
        for name in pattern.findall(match.text):
            holders[name].add(match.path)
    undefined = []
    for found in unbound:
        others = holders[found.name] - {each.path for each in unbound if each.name == found.name}
        nearest = sorted(others, key=_settings_first)[:MAX_OTHER_FILES]
        if not any(_is_global_in(code, path, found.name) for path in nearest):
            undefined.append(replace(found, severity=_severity(code, found, is_named_elsewhere=bool(others))))
    return undefined


def report_undefined_names(code: ParsedChange, undefined: list[UndefinedName]) -> CheckResult:
    by_file: dict[str, list[UndefinedName]] = {}
    hints = []
    for found in undefined:
        if found.severity:
            by_file.setdefault(found.path, []).append(found)
        elif found.is_in_module:
            hints.append(f"{found.path}:{found.line}: nothing in this file binds `{found.name}`; is it a global?")
    return CheckResult(tuple(_concern(code, group) for group in by_file.values()), hints=tuple(hints[:MAX_HINTS]))


def _severity(code: ParsedChange, found: UndefinedName, is_named_elsewhere: bool) -> Severity | None:
    folders = ancestors(found.path)
    if any(_AUTO_IMPORTS.search(code.head.text(join(folder, "package.json")) or "") for folder in folders):
        return None
    if found.lost_at and (found.is_in_module or not is_named_elsewhere):
        return "blocker"
    return "important" if found.meant and not is_named_elsewhere else None


def _newly_unbound(code: ParsedChange, path: str) -> Iterator[UndefinedName]:
    file, source = code.after[path], code.head.parse(path)
    if source is None or not source.is_well_formed or _OPAQUE.search(source.text):
        return
    scope = scope_of(source)
    free = {name: node for name, node in scope.free.items() if not _is_known_global(name)}
    old = code.base.parse(file.base_path) if free else None
    if file.status != "added" and (old is None or not old.is_well_formed):
        return
    before = scope_of(old) if old else None
    new = (name for name in free if not before or not _may_have_been_global(before, name))
    for name in islice(new, MAX_NAMES_IN_FILE):
        if _allows(source, name):
            continue
        word = re.compile(any_word([name]))
        removed = (line.base for line in file.lines if line.head is None and word.search(line.text))
        lost_at = next(removed, None) if before and name in before.bindings else None
        alike = [other for other in scope.bindings if other[0] == name[0] and not _is_affix(other, name)]
        meant = None if lost_at else next(iter(get_close_matches(name, alike, 1, 0.8)), None)
        yield UndefinedName(name, path, line_of(free[name]), lost_at, meant, bool(_MODULE.search(source.text)))


def _may_have_been_global(before: FileScope, name: str) -> bool:
    """Whether the base already read the name as a global, or imported it from a package that stands in for one."""
    if name in before.free or before.is_read_outside_its_scope(name):
        return True
    around = (node for binder in before.binders.get(name, ()) for node in binder.ancestors())
    specifiers = (specifier_of(node) for node in around if node.kind() == "import_statement")
    return any(not specifier.startswith(".") and _GLOBALS_PACKAGE.search(specifier) for specifier in specifiers)


def _is_affix(one: str, other: str) -> bool:
    """Whether one name extends the other, as `analyticsId` does `analytics`. Such a pair is not a typo."""
    return abs(len(one) - len(other)) > 1 and (one in other or other in one)


def _allows(source: ParsedFile, name: str) -> bool:
    """Whether the file tests for the name, or declares it as a global."""
    word = any_word([name])
    declares = rf"typeof[ (]+{word}|/[*/]\s*globals?\b[^*]*{word}|\b(window|global|globalThis|self)\.{word}"
    return bool(re.search(declares, source.text))


def _settings_first(path: str) -> tuple[bool, str]:
    return not _SETTINGS.search(path), path


def _is_global_in(code: ParsedChange, path: str, name: str) -> bool:
    """Whether another file declares the name as a global, or has been using it as one."""
    source = code.head.parse(path) if is_in_family(code.family, path) else None
    if source is None or (_SETTINGS.search(path) and not path.endswith(".d.ts")):
        return bool(_SETTINGS.search(path))
    scope = scope_of(source)
    is_shared = "declare global" in source.text or not _MODULE.search(source.text)
    return _allows(source, name) or name in scope.free or (is_shared and name in scope.bindings)


def _concern(code: ParsedChange, group: list[UndefinedName]) -> Concern:
    first = group[0]
    title = f"{listing_is((found.name for found in group), 3)} not defined"
    sentences = [
        f"Line {found.line} reads `{found.name}`, "
        + (
            "whose binding this change removes."
            if found.lost_at
            else f"which nothing binds; was `{found.meant}` meant?"
        )
        for found in group[:10]
    ]
    is_old_use = first.lost_at and not code.is_added(first.path, first.line)
    place = code.at_removal(code.base_path(first.path), first.lost_at or 1) if is_old_use else None
    evidence = (code.quote("head", found.path, found.line) for found in group[:10])
    body = " ".join([*sentences, "Reading an unbound name throws a `ReferenceError`."])
    identity = identify_places("javascript/undefined", sorted({(found.path, found.name) for found in group}))
    severity = most_severe(found.severity for found in group if found.severity)
    return (place or code.at_head(first.path, first.line)).concern(
        identity, severity, title, body, evidence, "correctness"
    )


def _is_known_global(name: str) -> bool:
    return name in _KNOWN_GLOBALS or bool(_GLOBAL_PATTERN.fullmatch(name))
