"""What a topic's requests ask for, as a verb and its object, from the topic alone."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, lru_cache
from itertools import islice

from skillmine.language import HAN, name_words, phrase_pattern, word_list, words
from skillmine.mining.drafting.wording import wording
from skillmine.model.topic import Topic
from skillmine.redaction.values import MASK, ValueMasker

MIN_READ, MAX_READ = 30, 400
MAX_REQUESTS = 100
MAX_REQUEST_CHARS = 300
MAX_OBJECT_WORDS = 3
MAX_PHRASE_WORDS = 7
VERB_SHARE = 0.25
EXTENSION_SHARE = 0.4
SECOND_WORD_SHARE = 0.35
PROBLEM_SHARE = 0.4
TERM_SHARE = 0.1
PHRASE_SHARE = 0.6
KEYWORD_BONUS = 0.3

Tokens = tuple[str, ...]
_BREAK = "|"
_CLAUSE = re.compile(r"[.,;:!?。，；：！？、\n]")
# Numbers, times and ordinals, but not terms such as "401k" or "2fa".
_NUMBER = re.compile(r"\d+(?:st|nd|rd|th|[ap]m)?$|\D*\d{4}|(?:one|two|three|four|five|six|ten|twenty)$")
_NO_VALUES = ValueMasker({}, {})


class Mood(StrEnum):
    COMMAND = "command"
    QUESTION = "question"
    PROBLEM = "problem"
    HANDOVER = "handover"


@dataclass(frozen=True)
class Gist:
    mood: Mood
    verb: str  # for a name; a question's is a guess such as "get"
    subject: Tokens
    phrase: Tokens  # what follows "wants to" in a command, or else "asks about"; empty when no phrase reads well
    shares: Mapping[str, float]  # of the requests that hold each usual word, by stem, commonest first
    terms: Tokens  # those words as users spell them, less names of people and places

    @property
    def is_chinese(self) -> bool:
        return bool(HAN.search("".join(self.terms[:1])))

    @property
    def core(self) -> frozenset[str]:
        """The stems of the words that name the job."""
        return frozenset(stem(word) for word in (self.verb, *self.subject, *self.phrase) if is_content(word))

    def score(self, stems: Iterable[str]) -> float:
        """How much of the topic's wording some words have."""
        return round(sum(sorted(self.shares.get(word, 0.0) for word in stems)), 6)


@cache
def verbs() -> frozenset[str]:
    return word_list("write_verbs") | word_list("request_verbs")


@lru_cache(maxsize=32768)
def tokens_of(request: str) -> Tokens:
    """Lower-case words, with a break at each mask and at the end of each clause."""
    masked = MASK.sub(".", _NO_VALUES.mask(request[:MAX_REQUEST_CHARS]))
    clauses = _CLAUSE.split(phrase_pattern("introductions").sub(".", masked))
    return tuple(token for clause in clauses for token in (*_without_measures(_split_han_verbs(words(clause))), _BREAK))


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


def gist_of(topic: Topic) -> Gist:
    successes = [*islice((m for m in topic.members if m.succeeded and not m.other_goals), MAX_READ)]
    members = successes if len(successes) >= MIN_READ else topic.members[:MAX_READ]
    spread = members[:: math.ceil(len(members) / MAX_REQUESTS) or 1]
    said = tuple((m.request[:MAX_REQUEST_CHARS], m.user_id or m.conversation_id) for m in spread)
    return _gist(said, topic.keywords, topic.goal_tools[:1])


@lru_cache(maxsize=1024)
def _gist(said: tuple[tuple[str, str], ...], keywords: Tokens, goal: Tokens) -> Gist:
    texts = [text for text, _ in said]
    requests = [tokens_of(text) for text in texts]
    counts = Counter(s for request in requests for s in {stem(token) for token in request if is_content(token)})
    usual = sorted((s for s in counts if counts[s] >= max(2, TERM_SHARE * len(texts))), key=lambda s: (-counts[s], s))
    spelt = _spellings(requests)
    names = _proper_names(said, counts)
    terms = [s for s in usual if spelt[s] not in names]
    requests = [tuple(_BREAK if token in names else token for token in request) for request in requests]
    asking = sum(bool(phrase_pattern("fact_questions").search(text)) for text in texts) >= len(texts) / 2
    verb = _verb(requests, asking=asking)
    nouns = _nouns(requests, [s for s in terms if s != verb], counts, keywords)
    has_subject = nouns and (not verb or counts[nouns[0]] >= VERB_SHARE * len(texts))
    subject, spoken = _subject(requests, nouns, counts, verb) if has_subject else ((), ())
    if not verb and len(subject) > 1 and subject[0] in verbs() and not spoken:
        verb, subject = subject[0], subject[1:]
    shares = {s: counts[s] / len(texts) for s in usual}
    heard = Gist(
        Mood.QUESTION, _question_verb(texts, requests), subject, spoken, shares, tuple(map(spelt.__getitem__, terms))
    )
    problems = sum(bool(phrase_pattern("problem_words").search(text)) for text in texts)
    if problems >= max(1, PROBLEM_SHARE * len(texts)) and not goal and verb not in word_list("repair_verbs"):
        heard = replace(heard, mood=Mood.PROBLEM, verb="排查" if HAN.match("".join(subject)) else "troubleshoot")
    elif verb and (phrase := _phrase(requests, verb, subject, shares)):
        heard = replace(heard, mood=Mood.COMMAND, verb=verb, phrase=phrase)
    elif verb:
        heard = replace(heard, verb=verb)
    return _with_tool(heard, goal[0]) if goal else heard


def _with_tool(heard: Gist, tool: str) -> Gist:
    """The tool's name says exactly what is done; the users' words say it better where the name is terse."""
    verb, rest = tool_words(tool)
    if word_list("handover_words").intersection((verb, *rest)) - {"ticket"}:
        return replace(heard, mood=Mood.HANDOVER, verb=verb or "use", subject=rest, phrase=())
    if not rest:
        return replace(heard, verb=verb or heard.verb)
    if heard.is_chinese and not HAN.search(tool):
        return replace(heard, verb=verb or "get", subject=rest)
    if verb and len(rest) == 1 and heard.subject:
        rest = _widened(rest[0], verb, heard)
    names_it = any(stem(word) in map(stem, rest) for word in heard.phrase)
    if heard.mood is Mood.COMMAND and (
        (names_it and len(tool_words(tool)[1]) == 1) or (not verb and heard.verb not in word_list("asking_verbs"))
    ):
        return replace(heard, verb=verb or heard.verb, subject=rest if verb or names_it else heard.subject)
    if not verb or verb in word_list("fetch_verbs"):
        asked = verb or ("check" if stem(rest[-1]) in word_list("checked_things") else "get")
        return replace(heard, mood=Mood.QUESTION, verb=asked, subject=rest, phrase=with_article(rest, "the"))
    return replace(heard, mood=Mood.COMMAND, verb=verb, subject=rest, phrase=verb_phrase(verb, rest))


def _widened(noun: str, verb: str, heard: Gist) -> Tokens:
    """A tool's lone noun with the users' word for the thing: `doctor_schedule` schedules a doctor appointment."""
    head = heard.subject[-1]
    said = heard.score([stem(head)])
    if stem(head) not in (stem(noun), *verbs()) and said >= max(EXTENSION_SHARE, heard.score([stem(noun)])):
        return (noun, head) if stem(noun) in heard.shares or noun in word_list("person_words") else (head,)
    if heard.mood is Mood.COMMAND and heard.verb in word_list("attending_verbs") and verb in word_list("write_verbs"):
        return (noun, heard.verb.removesuffix("e") + "ing")
    return (noun,)


def _question_verb(texts: Sequence[str], requests: Sequence[Tokens]) -> str:
    if 2 * sum(bool(HAN.search(text)) for text in texts) > len(texts):
        return "查询"
    if 2 * sum(bool(phrase_pattern("explaining_questions").search(text)) for text in texts) >= len(texts):
        return "explain"
    if sum("my" in request for request in requests) >= EXTENSION_SHARE * len(texts):
        return "check"
    asks = sum("?" in text or bool(phrase_pattern("asking_words", "fact_questions").search(text)) for text in texts)
    return "get" if asks >= EXTENSION_SHARE * len(texts) else "handle"


def _nouns(requests: Sequence[Tokens], terms: list[str], counts: Counter[str], keywords: Tokens) -> list[str]:
    """The likeliest subject first: a word that is common here and rare elsewhere, or in Chinese a longer one."""
    marked = {stem(word) for keyword in keywords[:3] for word in words(keyword)}

    def weight(word: str) -> float:
        return counts[word] * (1 + KEYWORD_BONUS * (word in marked if word.isascii() else len(word) > 2))

    ranked = sorted(terms, key=lambda word: -weight(word))
    nouns = [word for word in ranked if not _is_verb_here(word, requests)]
    return sorted(nouns, key=_is_predicate) or ranked


def _is_predicate(word: str) -> bool:
    return word in word_list("predicates") | word_list("participles") or (
        word.endswith("ed") and not word.endswith("eed")
    )


def verb_phrase(verb: str, rest: Tokens, article: str = "a") -> Tokens:
    return (verb, *(("for",) if verb == "search" and rest[:1] != ("for",) else ()), *with_article(rest, article))


def with_article(subject: Tokens, article: str) -> Tokens:
    if not subject or not subject[0].isascii() or subject[0] in word_list("stop_words"):
        return subject
    if article != "a":
        return (article, *subject)
    return subject if stem(subject[-1]) == subject[-1][:-1] else ("an" if subject[0][0] in "aeio" else "a", *subject)


def _proper_names(said: Sequence[tuple[str, str]], counts: Counter[str]) -> frozenset[str]:
    """Names of people and places. One that most requests and several users share is the topic's subject, and stays."""
    writers = defaultdict(set)
    capitalised: Counter[str] = Counter()
    for text, writer in said:
        for name in {found.casefold() for found in re.findall(r"(?<=[a-z,] )[A-Z][a-z]+", text)}:
            writers[name].add(writer)
            capitalised[name] += 1
    names = {
        name
        for name, count in capitalised.items()
        if 2 * count >= counts[stem(name)] > 0 and (len(writers[name]) < 3 or 2 * count < len(said))
    }
    return frozenset(names) | word_list("places")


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


def _verbs_in(request: Tokens) -> list[str]:
    found = []
    for before, token in zip((_BREAK, *request), request, strict=False):
        if token in verbs() and (not token.isascii() or before == _BREAK or before in word_list("before_verbs")):
            found.append(token)
        elif token.endswith("ing") and stem(token) in verbs() and before in word_list("before_gerunds"):
            found.append(stem(token))
    return found


def _verb(requests: Sequence[Tokens], *, asking: bool) -> str:
    """The commonest verb. Commands share a job among synonyms, while a verb inside a question must be usual."""
    counts = Counter(verb for request in requests for verb in set(_verbs_in(request)))
    verb = _commonest(counts)
    return verb if counts[verb] >= (PHRASE_SHARE if asking else VERB_SHARE * 0.6) * len(requests) else ""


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
    second = max((noun for noun in nouns if noun not in map(stem, subject)), key=counts.__getitem__, default="")
    if second.isascii() and counts[second] >= SECOND_WORD_SHARE * len(requests):
        if _is_predicate(second):
            return _with_predicate(subject, _spellings(requests)[second]), ()
        if len(subject) == 1 and (pair := _paired(requests, nouns[0], second)):
            return pair, ()
    if len(subject) > 1 and _is_predicate(subject[-1]):
        return _with_predicate(subject[:-1], subject[-1]), ()
    before = Counter(request[start - 1] for request, start, _ in spans if start)
    article = _commonest(Counter({word: before[word] for word in word_list("determiners")}))
    if total < PHRASE_SHARE * len(requests) or _is_predicate(subject[-1]):
        return subject, ()
    if before[article] >= VERB_SHARE * len(spans) and article != "some":
        # "their card" alone would claim every request about cards.
        return subject, (article, *subject) if len(subject) > 1 or article != "my" else ()
    return subject, subject if stem(subject[-1]) != subject[-1] or not subject[-1].isascii() else ()


def _with_predicate(subject: Tokens, predicate: str) -> Tokens:
    """A card that was declined is a declined card, and a card that expires has an expiry."""
    if predicate.endswith("ed") or predicate in word_list("participles"):
        return (predicate, *subject)
    return (*subject, *wording("en")["as_nouns"].get(stem(predicate), predicate).split())


def _paired(requests: Sequence[Tokens], first: str, second: str) -> Tokens:
    """Two nouns that usually stand a little apart, as in "fee for the transfer", in their usual order."""
    pairs: Counter[Tokens] = Counter()
    for request in requests:
        places = sorted(_places(request, first)[:1] + _places(request, second)[:1])
        if len(places) == 2 and places[1] - places[0] < 5 and _BREAK not in request[places[0] : places[1]]:
            pairs[request[places[0]], request[places[1]]] += 1
    return _commonest_span(pairs) if pairs.total() >= VERB_SHARE * len(requests) else ()


def _phrase(requests: Sequence[Tokens], verb: str, subject: Tokens, usual: Mapping[str, float]) -> Tokens:
    """The users' commonest way from the verb to the end of its object."""
    if not verb.isascii():
        return (verb, *subject)
    spans: Counter[Tokens] = Counter()
    for request in requests if subject else ():
        for start in _places(request, verb)[:1]:
            ends = [at for at in _places(request, stem(subject[-1])) if 0 < at - start < MAX_PHRASE_WORDS]
            if ends and not {_BREAK, "and", "or"}.intersection(span := request[start + 1 : ends[0] + 1]):
                spans[verb, *_generalised(span[1:] if span[0] in ("me", "us") else span, usual)] += 1
    return _commonest_span(spans) if spans.total() >= max(1, TERM_SHARE * len(requests)) else ()


def _generalised(span: Tokens, usual: Mapping[str, float]) -> Tokens:
    """Drops what varies: "add laundry to my list" becomes "add something to my list"."""
    joint = next((at for at, word in enumerate(span) if at and word in word_list("prepositions")), 0)

    def is_steady(word: str) -> bool:
        return usual.get(stem(word), 0) >= VERB_SHARE or (word in word_list("stop_words") and word != "it")

    head, tail = ([word for word in part if is_steady(word)] for part in (span[:joint], span[joint:-1]))
    if joint and not any(is_content(word) or word in word_list("particles") for word in head):
        head = ["something"]
    kept = [*head, *tail, span[-1]]
    return tuple(
        ("an" if kept[at + 1][0] in "aeio" else "a") if w in ("a", "an") and at + 1 < len(kept) else w
        for at, w in enumerate(kept)
    )


def _spellings(requests: Sequence[Tokens]) -> dict[str, str]:
    counts = Counter(token for request in requests for token in request)
    return {stem(token): token for token in sorted(counts, key=lambda token: (counts[token], token))}


def _places(request: Tokens, wanted: str) -> list[int]:
    return [at for at, token in enumerate(request) if token == wanted or stem(token) == wanted]


def _commonest(counts: Counter[str]) -> str:
    return min(counts, key=lambda word: (-counts[word], word), default="")


def _commonest_span(counts: Counter[Tokens]) -> Tokens:
    return min(counts, key=lambda span: (-counts[span], len(span), span))
