"""The verb, the subject and the phrase that a set of requests has in common."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from skillmine.language import word_list, words
from skillmine.mining.drafting.tokens import BREAK, Tokens, is_content, places, stem, verbs, verbs_in
from skillmine.mining.drafting.wording import wording

MAX_OBJECT_WORDS = 3
MAX_PHRASE_WORDS = 7
TERM_SHARE = 0.1
VERB_SHARE = 0.25
SECOND_WORD_SHARE = 0.35
EXTENSION_SHARE = 0.4
PHRASE_SHARE = 0.6
KEYWORD_BONUS = 0.3


def ranked_nouns(requests: Sequence[Tokens], terms: list[str], counts: Counter[str], keywords: Tokens) -> list[str]:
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


def common_verb(requests: Sequence[Tokens], *, asking: bool) -> str:
    """The commonest verb. Commands share a job among synonyms, while a verb inside a question must be usual."""
    counts = Counter(verb for request in requests for verb in set(verbs_in(request)))
    verb = _commonest(counts)
    return verb if counts[verb] >= (PHRASE_SHARE if asking else VERB_SHARE * 0.6) * len(requests) else ""


def _is_verb_here(word: str, requests: Sequence[Tokens]) -> bool:
    if word not in verbs():
        return False
    holding = [request for request in requests if places(request, word)]
    return 2 * sum(word in verbs_in(request) for request in holding) > len(holding)


def common_subject(
    requests: Sequence[Tokens], nouns: list[str], counts: Counter[str], verb: str
) -> tuple[Tokens, Tokens]:
    """The commonest noun, grown into the phrase around it; and that phrase with its usual determiner."""
    spans = [(request, at, at + 1) for request in requests for at in places(request, nouns[0])[:1]]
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
            return _with_predicate(subject, spellings(requests)[second]), ()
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
        found = sorted(places(request, first)[:1] + places(request, second)[:1])
        if len(found) == 2 and found[1] - found[0] < 5 and BREAK not in request[found[0] : found[1]]:
            pairs[request[found[0]], request[found[1]]] += 1
    return _commonest_span(pairs) if pairs.total() >= VERB_SHARE * len(requests) else ()


def common_phrase(requests: Sequence[Tokens], verb: str, subject: Tokens, usual: Mapping[str, float]) -> Tokens:
    """The users' commonest way from the verb to the end of its object."""
    if not verb.isascii():
        return (verb, *subject)
    spans: Counter[Tokens] = Counter()
    for request in requests if subject else ():
        for start in places(request, verb)[:1]:
            ends = [at for at in places(request, stem(subject[-1])) if 0 < at - start < MAX_PHRASE_WORDS]
            if ends and not {BREAK, "and", "or"}.intersection(span := request[start + 1 : ends[0] + 1]):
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


def spellings(requests: Sequence[Tokens]) -> dict[str, str]:
    counts = Counter(token for request in requests for token in request)
    return {stem(token): token for token in sorted(counts, key=lambda token: (counts[token], token))}


def _commonest(counts: Counter[str]) -> str:
    return min(counts, key=lambda word: (-counts[word], word), default="")


def _commonest_span(counts: Counter[Tokens]) -> Tokens:
    return min(counts, key=lambda span: (-counts[span], len(span), span))
