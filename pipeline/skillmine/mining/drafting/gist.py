"""What a topic's requests ask for, as a verb and its object, from the topic alone."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache
from itertools import islice

from skillmine.language import HAN, name_words, phrase_pattern, word_list, words
from skillmine.model.topic import Topic
from skillmine.model.trajectory import Trajectory
from skillmine.redaction.values import MASK, ValueMasker

MAX_REQUESTS = 80
MAX_REQUEST_CHARS = 300
MAX_OBJECT_WORDS = 3
MAX_PHRASE_WORDS = 7
VERB_SHARE = 0.25
EXTENSION_SHARE = 0.4
SECOND_WORD_SHARE = 0.35
PROBLEM_SHARE = 0.4
TERM_SHARE = 0.1
KEYWORD_BONUS = 0.3

Tokens = tuple[str, ...]
_BREAK = "|"
_CLAUSE = re.compile(r"[.,;:!?。，；：！？、\n]")
_NO_VALUES = ValueMasker({}, {})


class Mood(StrEnum):
    COMMAND = "command"
    QUESTION = "question"
    PROBLEM = "problem"


@dataclass(frozen=True, slots=True)
class Gist:
    mood: Mood
    verb: str  # empty unless the mood is a command
    subject: Tokens
    phrase: Tokens  # what follows "wants to" in a command, and "asks about" otherwise
    terms: Tokens  # the words that mark the requests, commonest first


@cache
def verbs() -> frozenset[str]:
    return word_list("write_verbs") | word_list("request_verbs")


@lru_cache(maxsize=32768)
def tokens_of(request: str) -> Tokens:
    """Lower-case words, with a break at each mask and at the end of each clause."""
    clauses = _CLAUSE.split(MASK.sub(".", _NO_VALUES.mask(request[:MAX_REQUEST_CHARS])))
    return tuple(token for clause in clauses for token in (*_split_han_verbs(words(clause)), _BREAK))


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
    return len(word) > 1 and not empty and not any(map(str.isdigit, word))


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


def gist_of(topic: Topic) -> Gist:
    successes = [*islice((m for m in topic.members if m.succeeded and not m.other_goals), MAX_REQUESTS)]
    members = successes if len(successes) >= 10 else topic.members[:MAX_REQUESTS]
    return _gist(tuple(m.request for m in members), _private_words(members), topic.keywords, topic.goal_tools[:1])


@lru_cache(maxsize=1024)
def _gist(texts: tuple[str, ...], private: frozenset[str], keywords: Tokens, goal: Tokens) -> Gist:
    requests = [tuple(_BREAK if token in private else token for token in tokens_of(text)) for text in texts]
    counts = Counter(s for request in requests for s in {stem(token) for token in request if is_content(token)})
    spelt = _spellings(requests)
    terms = [s for s in sorted(counts, key=lambda s: (-counts[s], s)) if counts[s] >= max(2, TERM_SHARE * len(texts))]
    verb = _verb(requests)
    marked = {stem(word) for keyword in keywords[:5] for word in words(keyword)}
    nouns = sorted((s for s in terms if s != verb), key=lambda s: -counts[s] * (1 + KEYWORD_BONUS * (s in marked)))
    nouns = [s for s in nouns if not _is_verb_here(s, requests)] or nouns
    subject, spoken = _subject(requests, nouns, counts, verb) if nouns else ((), ())
    problems = sum(bool(phrase_pattern("problem_words").search(text[:MAX_REQUEST_CHARS])) for text in texts)
    shown = tuple(spelt[term] for term in terms)
    if problems >= max(1, PROBLEM_SHARE * len(texts)) and not goal and verb not in word_list("repair_verbs"):
        heard = Gist(Mood.PROBLEM, "", subject, spoken, shown)
    elif verb and (phrase := _phrase(requests, verb, subject)):
        heard = Gist(Mood.COMMAND, verb, subject, phrase, shown)
    else:
        heard = Gist(Mood.QUESTION, "", subject, spoken, shown)
    return _with_tool(heard, goal[0], requests) if goal else heard


def _with_tool(heard: Gist, tool: str, requests: Sequence[Tokens]) -> Gist:
    """The tool's name says exactly what is done; the users' words say it better where the name is terse."""
    verb, rest = tool_words(tool)
    if not rest and not verb:
        return heard
    if len(rest) == 1 and verb:
        following = Counter(r[at + 1] for r in requests for at in _places(r, rest[0]) if is_content(r[at + 1]))
        if following and (word := _commonest(following)) and following[word] >= TERM_SHARE * 2 * len(requests):
            rest += () if stem(word) == verb else (word,)
    rest = rest or heard.subject
    in_other_script = bool(heard.phrase) and HAN.search(heard.phrase[-1]) and not HAN.search(tool)
    if in_other_script:
        return Gist(heard.mood, verb, rest, heard.phrase, heard.terms)
    if heard.mood is Mood.COMMAND and (len(rest) == 1 if verb else heard.verb in word_list("write_verbs")):
        return Gist(Mood.COMMAND, verb or heard.verb, rest, heard.phrase, heard.terms)
    if not verb or verb in word_list("fetch_verbs"):
        return Gist(Mood.QUESTION, verb, rest, with_article(rest, "the"), heard.terms)
    return Gist(Mood.COMMAND, verb, rest, verb_phrase(verb, rest), heard.terms)


def verb_phrase(verb: str, rest: Tokens, article: str = "a") -> Tokens:
    return (verb, *(("for",) if verb == "search" and rest[:1] != ("for",) else ()), *with_article(rest, article))


def with_article(subject: Tokens, article: str) -> Tokens:
    if not subject or not subject[0].isascii() or subject[0] in word_list("stop_words"):
        return subject
    if article != "a":
        return (article, *subject)
    return subject if stem(subject[-1]) == subject[-1][:-1] else ("an" if subject[0][0] in "aeio" else "a", *subject)


def _private_words(members: Sequence[Trajectory]) -> frozenset[str]:
    """Capitalised words that only one or two users wrote may be names."""
    writers = defaultdict(set)
    for member in members:
        for name in re.findall(r"(?<=[a-z,] )[A-Z][a-z]+", member.request[:MAX_REQUEST_CHARS]):
            writers[name.casefold()].add(member.user_id or member.conversation_id)
    lower = {token for member in members for token in re.findall(r"\b[a-z]+", member.request[:MAX_REQUEST_CHARS])}
    return frozenset(name for name, users in writers.items() if len(users) < 3 and name not in lower)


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


def _verbs_in(request: Tokens) -> list[str]:
    found = []
    for before, token in zip((_BREAK, *request), request, strict=False):
        if token in verbs() and (not token.isascii() or before == _BREAK or before in word_list("before_verbs")):
            found.append(token)
        elif token.endswith("ing") and stem(token) in verbs() and before in word_list("before_gerunds"):
            found.append(stem(token))
    return found


def _verb(requests: Sequence[Tokens]) -> str:
    """The commonest verb, if it is usual, or if most requests have some verb and so share the job among synonyms."""
    used = [_verbs_in(request) for request in requests]
    counts = Counter(verb for found in used for verb in set(found))
    verb = _commonest(counts)
    floor = VERB_SHARE * len(requests) * (0.6 if 2 * sum(map(bool, used)) > len(requests) else 1)
    return verb if counts[verb] >= floor else ""


def _is_verb_here(word: str, requests: Sequence[Tokens]) -> bool:
    if word not in verbs():
        return False
    holding = [request for request in requests if _places(request, word)]
    return 2 * sum(word in _verbs_in(request) for request in holding) > len(holding)


def _subject(requests: Sequence[Tokens], nouns: list[str], counts: Counter[str], verb: str) -> tuple[Tokens, Tokens]:
    """The commonest noun, grown into the phrase around it; and that phrase with its usual determiner."""
    spans = [(request, at, at + 1) for request in requests for at in _places(request, nouns[0])[:1]]
    total = len(spans)
    for _ in range(MAX_OBJECT_WORDS - 1):
        grown = defaultdict(list)
        for request, start, end in spans:
            if start and is_content(request[start - 1]) and stem(request[start - 1]) != verb:
                grown["before", stem(request[start - 1])].append((request, start - 1, end))
            if (is_content(request[end]) and stem(request[end]) != verb) or (
                request[end] in word_list("particles") and stem(request[end - 1]) in verbs()
            ):
                grown["after", stem(request[end])].append((request, start, end + 1))
        longer = max((grown[key] for key in sorted(grown)), key=len, default=[])
        if len(longer) < EXTENSION_SHARE * total:
            break
        spans = longer
    subject = _commonest_span(Counter(request[start:end] for request, start, end in spans))
    before = Counter(request[start - 1] for request, start, _ in spans if start)
    article = _commonest(Counter({word: before[word] for word in word_list("determiners")}))
    spoken = (article, *subject) if before[article] >= VERB_SHARE * len(spans) else subject
    second = next((noun for noun in nouns[1:3] if noun not in map(stem, subject)), None)
    if len(subject) == 1 and second and second.isascii() and counts[second] >= SECOND_WORD_SHARE * len(requests):
        return _paired(requests, nouns[0], second) or (subject, spoken)
    return subject, spoken


def _paired(requests: Sequence[Tokens], first: str, second: str) -> tuple[Tokens, Tokens] | None:
    """Two nouns that stand apart, as in "fee for the transfer", with the commonest words between them."""
    spans: Counter[Tokens] = Counter()
    for request in requests:
        places = sorted(_places(request, first)[:1] + _places(request, second)[:1])
        if len(places) == 2 and places[1] - places[0] < 4 and _BREAK not in request[places[0] : places[1]]:
            spans[request[places[0] : places[1] + 1]] += 1
    if spans.total() < VERB_SHARE * len(requests):
        return None
    span = _commonest_span(spans)
    is_noun_phrase = all(is_content(w) or w in word_list("determiners") | word_list("prepositions") for w in span)
    return (span[0], span[-1]), span if is_noun_phrase else (span[0], "and", span[-1])


def _phrase(requests: Sequence[Tokens], verb: str, subject: Tokens) -> Tokens:
    """The users' commonest way from the verb to the end of its object."""
    if not verb.isascii() or not subject:
        return (verb, *subject)
    spans: Counter[Tokens] = Counter()
    for request in requests:
        for start in _places(request, verb)[:1]:
            ends = [at for at in _places(request, stem(subject[-1])) if 0 < at - start < MAX_PHRASE_WORDS]
            if ends and _BREAK not in (span := request[start + 1 : ends[0] + 1]):
                spans[verb, *(span[1:] if span[0] in ("me", "us") else span)] += 1
    return _commonest_span(spans) if spans.total() >= max(1, TERM_SHARE * len(requests)) else ()


def _spellings(requests: Sequence[Tokens]) -> dict[str, str]:
    counts = Counter(token for request in requests for token in request)
    return {stem(token): token for token in sorted(counts, key=lambda token: (counts[token], token))}


def _places(request: Tokens, wanted: str) -> list[int]:
    return [at for at, token in enumerate(request) if token == wanted or stem(token) == wanted]


def _commonest(counts: Counter[str]) -> str:
    return min(counts, key=lambda word: (-counts[word], word), default="")


def _commonest_span(counts: Counter[Tokens]) -> Tokens:
    return min(counts, key=lambda span: (-counts[span], len(span), span))
