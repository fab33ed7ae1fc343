"""Finds the e-mail addresses and the public IP addresses in a text.

Four dotted numbers may also be a section, a version or a sum of money. Their shape decides first,
so that the rules hold in any language, and the words around them settle what it leaves open:

    81.2.69.142      an address, unless it follows a word for "version"
    12.14.11.9       an address, unless it follows any label, such as "section" or "kernel"
    5.3.2.1          a section or a version, unless the text around it is about networks
    1.120.150.200    a sum if it is round, or stands beside a currency

Each pattern is bounded, so the time is linear.
"""

import enum
import ipaddress
import re
import unicodedata
from collections.abc import Iterable, Iterator

from prep.corpus.changes import Replacement
from prep.corpus.words import UNSPACED

# Reserved for examples, by RFC 2606, 5737 and 3849.
EMAIL_MASK, IPV4_MASK, IPV6_MASK = MASKS = "email@example.com", "192.0.2.1", "2001:db8::1"

# The letters and marks of the scripts with spaces. Text in another may touch an address.
_NON_LATIN = (
    r"\u0370-\u0588\u05b0-\u05ea\u0620-\u0669\u066e-\u06d3\u06d5-\u0963\u0966-\u0dff\u10a0-\u135f"
)
_LETTER = rf"a-zA-Z\d\u00c0-\u036f\u1e00-\u1fff{_NON_LATIN}"
_UNSPACED_LETTER = UNSPACED.pattern[1:-1] + r"\uac00-\ud7a3"  # With Hangul, whose particles join.
_UNSPACED_ENDING = "中国|中國|公司|网络|广告|香港|台灣|台湾|日本|みんな|コム|한국|ไทย"
_DOMAIN = re.compile(
    rf"(?:[@\uff20]|%(?:25)?40)(?:(?:[{_LETTER}][{_LETTER}-]{{0,62}}\.){{1,8}}"
    rf"([a-zA-Z]{{2,24}}(?![a-z])|[{_NON_LATIN}]{{2,24}}|{_UNSPACED_ENDING})"
    rf"|[{_UNSPACED_LETTER}]{{1,20}}\.(?:{_UNSPACED_ENDING}|(?:com|net|org|cn|jp|kr)(?![a-z])))"
)
_MAILBOX = re.compile(
    rf"(?:(?!(?<=\\)[nrt].*\w)[{_LETTER}_][{_LETTER}_.%+'-]*"
    r"|\\?\"\w[^\"\n@]*(?<=[\w\\])\""
    rf"|[{_UNSPACED_LETTER}]{{1,8}})\Z"
)
_MAX_MAILBOX_CHARACTERS = 64
_FILE_SUFFIXES = frozenset(
    ("png", "jpg", "jpeg", "gif", "svg", "webp", "js", "css", "json", "service", "tgz", "min")
)
# What tells `jo@a.org(Jo Smith)` from a product of matrices, such as `W@x.transpose(0)`.
_USUAL_ENDING = re.compile("com|org|net|edu|gov|info|example|(?!mm|fc|to)[a-z]{2}", re.IGNORECASE)
_NAME_IN_BRACKETS = re.compile(r"\((?:[^\W\d_]{2,30}\.? [^\W\d_]|[A-Z][a-z]{1,30}\))")

# After anything but a word or a number; or after an escape, such as \n or %3D.
_START = (
    r"(?:(?<![a-zA-Z\d])|(?<=%[0235][\dA-F])|(?<=\\[nrt])|(?<=\\x[\da-fA-F]{2})"
    r"|(?<=\\u00[\da-fA-F]{2})|(?<=[iI][pP]))"
)
_IPV4 = re.compile(
    rf"(?=\d){_START}(?<!\d\.)(?P<address>\d{{1,3}}(?:\.\d{{1,3}}){{3}})"
    r"(?:\.(?P<port>\d{1,5}))?(?![a-zA-Z\d]|\.\d)"
)
_REST_OF_HOST = (
    r"(?:-[a-z][a-z\d-]{0,40})?(?:\.[a-z][a-z\d-]{0,40}){1,6}"
    r"\.(?:com|net|org|edu|(?![gxb]z|js)[a-z]{2})\b"
)
_HOST = re.compile(_REST_OF_HOST)
_DASHED_IPV4 = re.compile(rf"(?<!\d)\d{{1,3}}(?:-\d{{1,3}}){{3}}(?={_REST_OF_HOST})")
_IPV6 = re.compile(
    rf"(?=[23]){_START}[23][\da-fA-F]{{3}}(?::[\da-fA-F]{{0,4}}){{2,7}}(?![a-zA-Z\d_])"
)
_PART_DIGITS, _GROUP_DIGITS = 3, 4  # The most before the first sign of IPv4, and of IPv6.
_MIN_IPV6_GROUPS = 3  # With fewer, it may be a slice, as in x[2048::4].

_MAX_SMALL_PART = 30  # Of a section's number, or of the start of a version's.
_RESOLVERS = ("8.8.8.8", "8.8.4.4", "9.9.9.9")
_LOW_PORTS = (20, 21, 22, 23, 25, 53, 67, 68, 80, 110, 123, 143, 443, 445, 465, 587, 993, 995)
_HIGH_PORTS = range(1024, 65536)
_LABEL_CHARACTERS, _CONTEXT_CHARACTERS = 24, 40
_VERSION_LABEL = re.compile(
    r"(\b(versi\w{0,4}|vers[aã]o|verz\w{1,3}|wersj\w|sürüm\w?|верси\w|версі\w|έκδοση|phiên bản"
    r"|ver|v|firmware)\b|版本号?|バージョン|버전|الإصدار|גרסה|संस्करण)[\s.:\uff1a=\"'(]*\Z",
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"(\b(release|build|revision|rev|kernel|update|upgraded? to|ec|sec[ctț]\w{0,5}|seção|sezione"
    r"|chap\w{0,4}|cap[ií]t\w{2,3}|kapit\w{2,3}|cl[aá]us\w{1,3}|par[aá]gra\w{1,4}|art[ií]\w{3,4}"
    r"|tab\w{2,4}|fig\w{0,3}|abschnitt|absatz|ziffer|punkt\w{0,2}|punto|ponto|pkt|apartado|afsnit"
    r"|avsnitt|hoofdstuk|rozdzia\w{1,2}|kohta|madde|bölüm|раздел\w{0,2}|пункт\w{0,2}|глав\w|п)"
    r"[.\s]\s*|[\u00a7第]\s*|\.so\.)\Z",
    re.IGNORECASE,
)
_PIN = re.compile(r"\w[=~<>]=\Z")  # As in 'numpy==1.26.4.1'.
_SUFFIX = re.compile("[-_][a-zA-Z]")  # As in '5.15.90.1-generic'.
_HEADING = re.compile(r"^[\d.]+ \w", re.MULTILINE)
_ABOUT_NETWORKS = re.compile(
    r"(?<![a-z])(ip(s|v4|addr\w*)?|dns|addr|src|dst|tcp|udp|ssh\w?|ping|host|port|proxy|router"
    r"|gateway|login|password|resolver|(name)?server|serveur|servidor|serwer|сервер\w*)(?![a-z])"
    r"|服务器|サーバ|서버",
    re.IGNORECASE,
)
_AS_HOST = re.compile(r"(?<=//)|(?<=@)|[\d.]+(:\d{2,5}\b|/(8|16|24|32)\b| - - )")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(\.\d{3}){3}")
_ROUND = re.compile(r"\d(\.\d\d0){3}|.*\.000")
_CURRENCY_CODE = (
    "EUR|USD|GBP|CHF|BRL|ARS|CLP|COP|MXN|UYU|PYG|IDR|VND|TRY|DKK|NOK|SEK|ISK|RON|RSD|HUF|CZK|PLN"
    "|RUB|DM|TL|Rp|Gs|Bs|kr|Kč|zł|Ft"
)
_CURRENCY_BEFORE = re.compile(rf"\b({_CURRENCY_CODE})\.?\s?\Z")
_UNIT_AFTER = re.compile(
    rf",(\d\d?(?![\d.])|-)|\s?((de|di|d')\s?)?({_CURRENCY_CODE}|(?i:euros?|evra|d[oó]ll?ar\w*"
    r"|us-dollar|pesos?|pesetas|reais|rupiah|lir[ae]\w*|franc[so]s?|franken|kron\w+|lei|dinar\w*"
    r"|đồng|ευρώ|руб\w*|yen|yuan|einwohner\w*|menschen|habitantes|abitanti|inwoners|personas"
    r"|pessoas|persone|tonnen|toneladas|km|kg|kwh))\b"
)


class _Verdict(enum.Enum):
    """What four dotted numbers are, by their shape and the words that they touch."""

    ADDRESS = enum.auto()
    DOUBTFUL = enum.auto()
    OTHER = enum.auto()


def find(text: str, signs: Iterable[int]) -> list[Replacement]:
    """Returns a replacement that masks each address in a text, in order and without overlaps.

    `signs` are the places that `signs.find` gives.
    """
    at_signs, dotted, dashed, colons = list[int](), list[int](), list[int](), list[int]()
    for place in signs:  # Lists where a match may start.
        if text[place] in ".-":
            (dotted if text[place] == "." else dashed).extend(range(place - _PART_DIGITS, place))
        elif text[place] == ":":
            colons.append(place - _GROUP_DIGITS)
        else:
            at_signs.append(place)
    addresses = [
        *_emails(text, at_signs),
        *_ipv4_addresses(text, dotted),
        *_dashed_ipv4_addresses(text, dashed),
        *_ipv6_addresses(text, colons),
    ]
    merged: list[Replacement] = []
    for address in sorted(addresses, key=lambda address: (address.start, -address.end)):
        if not merged or address.start >= merged[-1].end:
            merged.append(address)
        elif address.end > merged[-1].end:
            merged[-1] = merged[-1]._replace(end=address.end)
    return merged


def _matches(pattern: re.Pattern[str], text: str, starts: list[int]) -> Iterator[re.Match[str]]:
    """Yields what `finditer` would, given every place where the pattern can match."""
    end = 0
    for start in sorted(starts):
        if start >= end and (match := pattern.match(text, start)):
            end = match.end()
            yield match


def _emails(text: str, starts: list[int]) -> Iterator[Replacement]:
    end = 0
    for domain in _matches(_DOMAIN, text, starts):
        earliest = max(end, domain.start() - _MAX_MAILBOX_CHARACTERS)
        mailbox = _MAILBOX.search(text, earliest, domain.start())
        is_file = (domain[1] or "").lower() in _FILE_SUFFIXES
        if mailbox and mailbox[0] != "git" and not is_file and not _is_call(domain):
            end = domain.end()
            yield Replacement(mailbox.start(), end, EMAIL_MASK)


def _is_call(domain: re.Match[str]) -> bool:
    text, end, ending = domain.string, domain.end(), domain[1] or ""
    if not (text.startswith("(", end) and ending and ending.isascii()):
        return False
    is_address = _USUAL_ENDING.fullmatch(ending) or _NAME_IN_BRACKETS.match(text, end)
    return domain[0].startswith("@self.") or not is_address


def _ipv6_addresses(text: str, starts: list[int]) -> Iterator[Replacement]:
    for match in _matches(_IPV6, text, starts):
        # A colon that follows an address is no part of it.
        written = match[0] if match[0].endswith("::") else match[0].removesuffix(":")
        try:
            is_public = ipaddress.IPv6Address(written).is_global
        except ValueError:
            continue
        if is_public and len(list(filter(None, written.split(":")))) >= _MIN_IPV6_GROUPS:
            yield Replacement(match.start(), match.start() + len(written), IPV6_MASK)


def _is_public(parts: list[str]) -> bool:
    """Returns whether four numbers are a public IPv4 address.

    Logs may pad every part to three digits. A date or a telephone number pads to two.
    """
    is_padded = any(len(part) > 1 and int(part[0]) == 0 for part in parts)
    if max(map(int, parts)) > 255 or (is_padded and min(map(len, parts)) < 3):
        return False
    address = ipaddress.IPv4Address(bytes(map(int, parts)))
    return address.is_global and not address.is_multicast


def _dashed_ipv4_addresses(text: str, starts: list[int]) -> Iterator[Replacement]:
    """Yields a replacement for each public address in a name like '81-2-69-142.static.isp.net'."""
    for match in _matches(_DASHED_IPV4, text, starts):
        if _is_public(match[0].split("-")):
            yield Replacement(*match.span(), IPV4_MASK.replace(".", "-"))


def _ipv4_addresses(text: str, starts: list[int]) -> Iterator[Replacement]:
    """Yields a replacement for each public IPv4 address.

    A doubtful one counts if a term of networking, or a clear address, is near it in its line.
    """
    verdicts = {match.span("address"): _verdict(match) for match in _matches(_IPV4, text, starts)}
    clear = {start for (start, _), verdict in verdicts.items() if verdict is _Verdict.ADDRESS}
    for (start, end), verdict in verdicts.items():
        is_address = verdict is _Verdict.ADDRESS
        if verdict is _Verdict.DOUBTFUL:
            before = text[max(start - _CONTEXT_CHARACTERS, 0) : start].rpartition("\n")[2]
            after = text[end : end + _CONTEXT_CHARACTERS].partition("\n")[0]
            has_neighbour = not clear.isdisjoint(range(start - len(before), end + len(after)))
            is_address = has_neighbour or bool(_ABOUT_NETWORKS.search(f"{before} {after}"))
        if is_address:
            yield Replacement(start, end, IPV4_MASK)


def _verdict(match: re.Match[str]) -> _Verdict:
    text, (start, end) = match.string, match.span("address")
    parts, port = match["address"].split("."), match["port"]  # tcpdump writes it as a fifth part.
    if not _is_public(parts) or parts[-1] == "0":
        return _Verdict.OTHER
    if port and int(port) not in _LOW_PORTS and int(port) not in _HIGH_PORTS:
        return _Verdict.OTHER
    numbers, before = list(map(int, parts)), text[max(start - _LABEL_CHARACTERS, 0) : start]
    starts_small = max(numbers[:2]) <= _MAX_SMALL_PART
    if _VERSION_LABEL.search(before) or (starts_small and _LABEL.search(before)):
        return _Verdict.OTHER
    if _AS_HOST.match(text, start) or _HOST.match(text, end) or match["address"] in _RESOLVERS:
        return _Verdict.ADDRESS
    if _THOUSANDS.fullmatch(match["address"]):
        if _is_amount(before, text[end : end + _LABEL_CHARACTERS]):
            return _Verdict.OTHER
        is_doubtful = bool(_ROUND.fullmatch(match["address"]))
    else:
        is_version = starts_small and (_PIN.search(before) or _SUFFIX.match(text, end))
        is_section = _is_like_section(numbers, match)
        if is_section and _HEADING.match(text, start) and text.startswith(".", end):
            return _Verdict.OTHER
        is_doubtful = bool(is_version) or is_section
    return _Verdict.DOUBTFUL if is_doubtful else _Verdict.ADDRESS


def _is_like_section(numbers: list[int], match: re.Match[str]) -> bool:
    single_digits = sum(number < 10 for number in numbers)
    starts_heading = _HEADING.match(match.string, match.start())
    return max(numbers) <= _MAX_SMALL_PART and single_digits >= (2 if starts_heading else 3)


def _is_amount(before: str, after: str) -> bool:
    neighbours = before.rstrip(" \u00a0")[-1:] + after.lstrip(" \u00a0")[:1]
    has_sign = any(unicodedata.category(character) == "Sc" for character in neighbours)
    return has_sign or bool(_CURRENCY_BEFORE.search(before) or _UNIT_AFTER.match(after))
