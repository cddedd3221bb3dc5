"""The words of requests and of tools' names, with just enough grammar to compare and to join them."""

import re
from functools import cache, lru_cache

from skillmine.language import name_words, phrase_pattern, word_list, words
from skillmine.redaction.values import MASK, ValueMasker

MAX_REQUEST_CHARS = 300

Tokens = tuple[str, ...]
BREAK = "|"
_CLAUSE = re.compile(r"[.,;:!?。，；：！？、\n]")
# Numbers, times and ordinals, but not terms such as "401k" or "2fa".
_NUMBER = re.compile(r"\d+(?:st|nd|rd|th|[ap]m)?$|\D*\d{4}|(?:one|two|three|four|five|six|ten|twenty)$")
_NO_VALUES = ValueMasker({}, {})


@cache
def verbs() -> frozenset[str]:
    return word_list("write_verbs") | word_list("request_verbs")


@lru_cache(maxsize=32768)
def tokens_of(request: str) -> Tokens:
    """Lower-case words, with a break at each mask and at the end of each clause."""
    masked = MASK.sub(".", _NO_VALUES.mask(request[:MAX_REQUEST_CHARS]))
    clauses = _CLAUSE.split(phrase_pattern("introductions").sub(".", masked))
    return tuple(token for clause in clauses for token in (*_without_measures(_split_han_verbs(words(clause))), BREAK))


@lru_cache(maxsize=32768)
def stem(word: str) -> str:
    """One form for a plural and its singular, and for a known verb's -ing and -ed."""
    for ending in ("ing", "ed"):
        base = word.removesuffix(ending)
        if base != word and (known := [form for form in (base, base + "e", base[:-1]) if form in verbs()]):
            return known[0]
    word = word.removesuffix("'s")
    if len(word) < 4 or not word.endswith("s") or word.endswith(("ss", "us", "is")):
        return word
    return word[:-3] + "y" if word.endswith("ies") else re.sub(r"(?<=ss|ch|sh|us)es$|(?<=x)es$|s$", "", word)


@lru_cache(maxsize=32768)
def is_content(word: str) -> bool:
    empty = word in word_list("stop_words") or word in word_list("filler_words")
    return len(word) > 1 and not empty and not _NUMBER.match(word)


@lru_cache(maxsize=32768)
def stems_of(request: str) -> frozenset[str]:
    return frozenset(stem(token) for token in tokens_of(request) if is_content(token) or token in verbs())


def tool_words(tool: str) -> tuple[str, Tokens]:
    """The verb in a tool's name, if it has one, and the other words. A server's prefix is dropped."""
    parts = words(" ".join(name_words(re.split(r"__|[.:/]", tool)[-1] or tool)))
    parts = [part for part in parts if not part.isdigit() and part not in word_list("tool_name_noise")] or parts
    known = verbs() | word_list("read_verbs")
    at = 0 if parts and parts[0] in known else len(parts) - 1 if parts and parts[-1] in known else None
    if at is None:
        at = next((i for i, part in enumerate(parts) if part in word_list("read_verbs")), None)
    return ("", tuple(parts)) if at is None else (parts[at], (*parts[:at], *parts[at + 1 :]))


def verb_phrase(verb: str, rest: Tokens, article: str = "a") -> Tokens:
    return (verb, *(("for",) if verb == "search" and rest[:1] != ("for",) else ()), *with_article(rest, article))


def with_article(subject: Tokens, article: str) -> Tokens:
    if not subject or not subject[0].isascii() or subject[0] in word_list("stop_words"):
        return subject
    if article != "a":
        return (article, *subject)
    return subject if stem(subject[-1]) == subject[-1][:-1] else ("an" if subject[0][0] in "aeio" else "a", *subject)


def _split_han_verbs(tokens: list[str]) -> list[str]:
    """The segmenter joins a short verb to what comes before or after it, as in 找个 and 想找."""
    split = []
    for token in tokens:
        if token.isascii() or token in verbs():
            split.append(token)
        elif token[0] in verbs() and token[1:] in word_list("stop_words"):
            split += [token[0], token[1:]]
        elif token[-1] in verbs() and token[:-1] in word_list("stop_words"):
            split += [token[:-1], token[-1]]
        else:
            split.append(token)
    return split


def _without_measures(tokens: list[str]) -> list[str]:
    """A "two hour meeting" is a meeting."""
    measures = {
        at
        for start in range(len(tokens) - 2)
        if _NUMBER.match(tokens[start]) and all(w.isascii() and is_content(w) for w in tokens[start + 1 : start + 3])
        for at in (start, start + 1)
    }
    return [token for at, token in enumerate(tokens) if at not in measures]


def verbs_in(request: Tokens) -> list[str]:
    found = []
    for before, token in zip((BREAK, *request), request, strict=False):
        if token in verbs() and (not token.isascii() or before == BREAK or before in word_list("before_verbs")):
            found.append(token)
        elif token.endswith("ing") and stem(token) in verbs() and before in word_list("before_gerunds"):
            found.append(stem(token))
    return found


def places(request: Tokens, wanted: str) -> list[int]:
    return [at for at, token in enumerate(request) if token == wanted or stem(token) == wanted]
