"""Masks names, addresses and ids in free text by the values that tools were given or returned."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice
from typing import Any, NamedTuple

from skillmine.language import HAN, name_words, phrase_pattern, word_list, words
from skillmine.model.conversation import Conversation, Role

MAX_RESULT_CHARS = 200_000
MAX_LEAVES = 2000
MAX_DEPTH = 12
MAX_VALUE_CHARS = 200
MAX_TEXT_CHARS = 2000
SLIP_RATIO = 8
MIN_CODES = 5
CODE_SHARE, MIXED_SHARE, DISTINCT_SHARE = 0.8, 0.5, 0.3
ANY_KEY = "*"
ANY_ITEM = "[]"

MASK = re.compile(r"\{([a-z][a-z0-9_]*)(?::[0-9a-f]+)?\}")
_TOKEN = re.compile(rf"{MASK.pattern}|{HAN.pattern}|[^\W_\u3400-\u9fff]+")
_DIGITS = re.compile(r"\d{3}")
_CODE = re.compile(r"#?[A-Za-z0-9][A-Za-z0-9_-]{4,39}")
_MIXED = re.compile(r"(?=.*\d).*[A-Za-z]")
_PROPER = r"[A-Z][^\W\d_]+(?:[ '-][A-Z][^\W\d_]+){0,2}"
# Every name follows a word, so a capital that opens the text is none.
_MAY_HAVE_SHAPE = re.compile(rf"(?s:.)[A-Z]|[\d/\\]|{HAN.pattern}|[a-f]-[a-f]{{4}}-")

FieldPath = tuple[str, ...]
Value = tuple[tuple[str, ...], str]  # its lower-case tokens, and its mask


class Leaf(NamedTuple):
    """A scalar inside a tool's arguments or result."""

    path: FieldPath
    value: str | int | float | bool | None
    holder: Mapping[str, Any]  # the nearest object around it


@lru_cache(maxsize=4096)
def parse_result(result: str | None) -> Any:
    """A result's JSON object or array, or else its text. Callers share it, and must not change it."""
    text = (result or "").strip()
    if text[:1] in ("{", "[") and len(text) <= MAX_RESULT_CHARS:
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            return text
    return text


@lru_cache(maxsize=4096)
def result_leaves(result: str | None) -> tuple[Leaf, ...]:
    """None for a result that is plain text."""
    data = parse_result(result)
    return () if isinstance(data, str) else tuple(islice(leaves(data), MAX_LEAVES))


def leaves(data: Any, path: FieldPath = (), holder: Mapping[str, Any] | None = None) -> Iterator[Leaf]:
    """A key that is itself data, such as an id, becomes `*` in the path and gives a leaf of its own."""
    if len(path) > MAX_DEPTH:
        return
    if isinstance(data, dict):
        for key, value in data.items():
            if is_data_key(key):
                yield from leaves(value, (*path, ANY_KEY), data)
                yield Leaf((*path, ANY_KEY), key, {})
            else:
                yield from leaves(value, (*path, key), data)
    elif isinstance(data, list):
        for item in data:
            yield from leaves(item, (*path, ANY_ITEM), holder)
    else:
        yield Leaf(path, data, holder or {})


@lru_cache(maxsize=8192)
def is_data_key(key: str) -> bool:
    return len(key) > 60 or bool(
        _DIGITS.search(key) or MASK.search(key) or re.search(_PROPER + " [A-Z]|[/@]\\w+\\.", key)
    )


def private_kind(leaf: Leaf, tool: str = "") -> str | None:
    """The mask for a personal value or an id, such as `zip` or `order_id`; None for any other value."""
    return _field_kind(tool, leaf.path, tuple(leaf.holder))


@lru_cache(maxsize=16384)
def _field_kind(tool: str, path: FieldPath, siblings: tuple[str, ...]) -> str | None:
    named = [part for part in path if part not in (ANY_KEY, ANY_ITEM)]
    if not named:
        return None
    own, around = _key_words(named[-1]), _key_words(named[-2] if len(named) > 1 else tool)
    if not own:
        return None
    label = "_".join(own) if "".join(own).isascii() and own[0][0].isalpha() else _plain_label(own)
    beside = {word for key in siblings if key != named[-1] for word in _key_words(key)}
    if word_list("personal_fields").intersection(own) or "".join(own) in word_list("personal_fields"):
        return label
    if own[-1] in word_list("name_fields"):
        of_a_person = word_list("person_words").intersection(own[:-1] or around) or (
            len(own) == 1 and word_list("contact_fields") & beside
        )
        return label if of_a_person else None
    if own[-1] in word_list("place_fields"):
        return label if word_list("postal_fields") & (beside | set(around)) else None
    if own[-1] in word_list("id_fields"):
        return label.removesuffix("s")
    return label if own[-1] in word_list("person_fields") else None


def _plain_label(own: tuple[str, ...]) -> str:
    """For a field whose own name cannot be a mask's."""
    labels = {"address_words": "address", "id_fields": "id", "person_fields": "name", "name_fields": "name"}
    return next((label for listed, label in labels.items() if own[-1] in word_list(listed)), "personal")


@lru_cache(maxsize=8192)
def _key_words(key: str) -> tuple[str, ...]:
    return tuple(word for word in words(" ".join(name_words(key))) if not word.isdigit())


@dataclass(frozen=True)
class ValueMasker:
    kinds: Mapping[tuple[str, ...], str]  # by a value's lower-case tokens
    lengths: Mapping[str, list[int]]  # of the values that start with a token, longest first

    @classmethod
    def learn(cls, conversations: Iterable[Conversation]) -> "ValueMasker":
        given: Counter[Value] = Counter()
        said: Counter[str] = Counter()
        plain: Counter[tuple[str, ...]] = Counter()
        fields: defaultdict[str, Counter[str]] = defaultdict(Counter)
        results = set()
        for conversation in conversations:
            found: set[Value] = set()
            passed: set[tuple[str, str]] = set()
            for turn in conversation.turns:
                if turn.role is Role.USER:
                    said[turn.text[:MAX_TEXT_CHARS]] += 1
                for call in turn.calls:
                    given_leaves = list(leaves(call.arguments))
                    found.update(_private_values(call.tool, given_leaves))
                    passed.update(_plain_texts(call.tool, given_leaves))
                    results.add((call.tool, call.result))
            given.update(found)
            for name, value in passed:
                fields[name][value] += 1
            arguments = {
                value for call in conversation.calls for value in call.arguments.values() if type(value) is str
            }
            plain.update({_tokens(value) for value in arguments if len(value) < 40} - {tokens for tokens, _ in found})
        given.update(code for name, values in fields.items() for code in _codes(name, values))
        for text, count in said.items():
            for name in _introduced_names(text):
                given[_tokens(name), "name"] += count
        returned = {value for result in results for value in _result_values(*result)}
        slips = _slips(given, plain, said) - {tokens for tokens, _ in returned}
        kinds: dict[tuple[str, ...], str] = {}
        # An argument's name says more than a result's path, so arguments choose the mask.
        for tokens, kind in [*sorted(given, key=lambda v: (v[1] == "name", -given[v], v)), *sorted(returned)]:
            if tokens not in slips:
                kinds.setdefault(tokens, kind)
        lengths = defaultdict(set)
        for tokens in kinds:
            lengths[tokens[0]].add(len(tokens))
        return cls(kinds, {first: sorted(found, reverse=True) for first, found in lengths.items()})

    def mask(self, text: str) -> str:
        """Also masks what only looks like a name, an address or an id, and leaves each mask with its type alone."""
        text = self._mask_known(MASK.sub(r"{\1}", text))
        return _mask_shapes(text) if _MAY_HAVE_SHAPE.search(text) else text

    def _mask_known(self, text: str) -> str:
        if not self.kinds:
            return text
        spans = list(_TOKEN.finditer(text))
        tokens = [span[0].casefold() for span in spans]
        if self.lengths.keys().isdisjoint(tokens):
            return text
        pieces, copied, at = [], 0, 0
        while at < len(tokens):
            candidates = (tuple(tokens[at : at + length]) for length in self.lengths.get(tokens[at], ()))
            value = next((found for found in candidates if found in self.kinds), None)
            if value is None or (len(value) == 1 and _is_ordinary_word(spans[at], text)):
                at += 1
                continue
            pieces += [text[copied : spans[at].start()].removesuffix("#"), f"{{{self.kinds[value]}}}"]
            at += len(value)
            copied = spans[at - 1].end()
        return "".join(pieces) + text[copied:]


@lru_cache(maxsize=32768)
def _introduced_names(text: str) -> tuple[str, ...]:
    return tuple(found["name"] for found in _introduced().finditer(text))


def _plain_texts(tool: str, found: Iterable[Leaf]) -> Iterator[tuple[str, str]]:
    """Short strings, each with its field's name, where that name does not mark them as private."""
    for leaf in found:
        if isinstance(leaf.value, str) and len(leaf.value) <= MAX_VALUE_CHARS and not private_kind(leaf, tool):
            yield next((part for part in reversed(leaf.path) if part not in (ANY_KEY, ANY_ITEM)), ""), leaf.value


def _codes(field: str, values: Counter[str]) -> list[Value]:
    """A field holds ids, whatever its name, if its values seldom repeat and mix letters with digits: `pnr`, `rma`."""
    codes = list(filter(_CODE.fullmatch, values))
    if len(codes) < max(MIN_CODES, CODE_SHARE * len(values), DISTINCT_SHARE * values.total()):
        return []
    if sum(bool(_MIXED.match(code)) for code in codes) < MIXED_SHARE * len(codes):
        return []
    label = "_".join(_key_words(field))
    kind = label if MASK.fullmatch(f"{{{label}}}") else "id"
    return [(_tokens(code), kind) for code in codes if code.isupper() or any(map(str.isdigit, code))]


def _slips(given: Counter[Value], plain: Counter[tuple[str, ...]], said: Counter[str]) -> set[tuple[str, ...]]:
    """Words that an agent put in a personal field by mistake: far more often, they are ordinary words or values."""
    personal: Counter[tuple[str, ...]] = Counter()
    for (tokens, _), count in given.items():
        if "".join(tokens).isalpha():
            personal[tokens] += count
    if not personal:
        return set()
    written = Counter(re.findall(r"\w+", " ".join(said)))
    return {
        tokens
        for tokens, count in personal.items()
        if max(plain[tokens], written[" ".join(tokens)] - written[" ".join(tokens).title()]) >= SLIP_RATIO * count
    }


def _is_ordinary_word(span: re.Match[str], text: str) -> bool:
    """A customer called May or Will must not turn every "may" and "Will you" into a mask."""
    if span[0].casefold() not in word_list("stop_words"):
        return False
    before = text[max(span.start() - 3, 0) : span.start()].strip()
    return not span[0].istitle() or not before or before[-1] in ".!?"


@lru_cache(maxsize=16384)
def _tokens(value: str) -> tuple[str, ...]:
    return tuple(span[0].casefold() for span in _TOKEN.finditer(value))


@lru_cache(maxsize=4096)
def _result_values(tool: str, result: str | None) -> frozenset[Value]:
    return frozenset(_private_values(tool, result_leaves(result)))


def _private_values(tool: str, found: Iterable[Leaf]) -> Iterator[Value]:
    for leaf in found:
        if type(leaf.value) in (str, int) and len(text := str(leaf.value)) <= MAX_VALUE_CHARS:
            yield from _spellings(text, private_kind(leaf, tool))


@lru_cache(maxsize=32768)
def _spellings(text: str, kind: str | None) -> tuple[Value, ...]:
    """What to mask for one value: itself, and each part of a name."""
    kind = kind or ("id" if _id_shape().fullmatch(text) and not text.isdigit() else None)
    if kind is None or MASK.search(text):
        return ()
    parts = [part for part in text.split() if part.casefold().rstrip(".") not in word_list("titles")]
    is_name = (kind.endswith("name") or kind.split("_")[-1] in word_list("person_fields")) and len(parts) <= 4
    values = (" ".join(parts), *filter(str.istitle, parts)) if is_name else (text,)
    return tuple((_tokens(value), kind) for value in values if _is_distinctive(value, kind) and _tokens(value))


def _is_distinctive(value: str, kind: str) -> bool:
    """Masking every "12", "NY" or "none" would garble requests and hide nobody."""
    if value.casefold().rstrip(".") in word_list("placeholder_values"):
        return False
    if kind.split("_")[-1] in word_list("id_fields"):
        return len(value) >= 3 and (any(map(str.isdigit, value)) or (value.isupper() and len(value) >= 5))
    return len(value) >= (2 if HAN.search(value) or (kind.endswith("name") and value.isalpha()) else 3)


@cache
def _id_shape() -> re.Pattern[str]:
    """Letters with four digits or more, or five digits that are not a round amount."""
    start, end = r"(?<![A-Za-z0-9_{$€£¥])(?<!\d[.,])#?", r"(?![A-Za-z0-9_}])"
    uuid = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    mixed = r"(?:[A-Z]{1,5}-\d{4,20}|(?=[A-Za-z0-9_]{0,40}[A-Za-z])(?=(?:[A-Za-z_]{0,40}\d){4})[A-Za-z0-9_]{6,80})"
    return re.compile(rf"{start}(?:{uuid}|{mixed}|(?!\d{{2,4}}000{end})\d{{5,40}}){end}")


@cache
def _introduced() -> re.Pattern[str]:
    han = "|".join(sorted(phrase for phrase in word_list("name_introductions") if HAN.search(phrase)))
    latin = "|".join(sorted(p.replace("'", "['’]?") for p in word_list("name_introductions") if not HAN.search(p)))
    common = "|".join(
        sorted(word for word in word_list("stop_words") if word.isascii() and word not in ("may", "will"))
    )
    after_latin = rf"\b(?i:{latin}) (?!(?i:{common})\b)(?=[A-Z])"
    name = rf"{_PROPER}|(?![车个辆了一]){HAN.pattern}{{2,3}}(?!{HAN.pattern})"
    return re.compile(rf"(?P<before>{after_latin}|(?<![帮给替为])(?:{han}))(?P<name>{name})")


@lru_cache(maxsize=16384)
def _mask_shapes(text: str) -> str:
    for pattern, replacement in _shapes():
        text = pattern.sub(replacement, text)
    return text


@cache
def _shapes() -> list[tuple[re.Pattern[str], str]]:
    titles = "|".join(sorted(word_list("titles")))
    month = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
    day = r"\d{1,2}(?:st|nd|rd|th)?"
    date = rf"\d{{1,4}}[-/.年]\d{{1,2}}[-/.月]\d{{1,4}}[日号]?|(?:{day} (?:of )?{month}|{month} {day}),? \d{{4}}"
    born = rf"({phrase_pattern('birth_words').pattern})((?: is| on|是|为|于)?[:：]? ?)(?:{date})"
    octet = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
    han = HAN.pattern
    door = r"\d{1,5}(?:弄\d{1,4})?号(?!线)(?:院|楼)?(?:\d{1,4}(?:号楼|栋|幢|单元|层|楼|室)?){0,4}"
    return [
        (re.compile(born, re.IGNORECASE), r"\1\2{date_of_birth}"),
        (re.compile(rf"(?<![A-Za-z\d.=])(?<!version )(?:{octet}\.){{3}}{octet}(?!\.?\d)"), "{ip_address}"),
        (re.compile(rf"(?:{han}{{2,3}}[省市区县镇]){{0,4}}{han}{{2,4}}(?:路|街|大道|巷|胡同){door}"), "{address}"),
        (_introduced(), r"\g<before>{name}"),
        (re.compile(rf"\b((?i:{titles})\.? ){_PROPER}"), r"\1{name}"),
        (re.compile(rf"\b\d{{1,5}} (?:[A-Z]\w{{1,20}} ){{1,3}}(?i:{phrase_pattern('streets').pattern})"), "{address}"),
        (re.compile(r"((?:/home|/Users|\\Users)[/\\])[\w.-]+"), r"\1{user}"),
        (_id_shape(), "{id}"),
    ]
