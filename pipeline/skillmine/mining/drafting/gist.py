"""What a topic's requests ask for, as a verb and its object, from the topic alone."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from itertools import islice

from skillmine.language import HAN, language_of, word_list
from skillmine.mining.drafting.phrasing import (
    EXTENSION_SHARE,
    TERM_SHARE,
    VERB_SHARE,
    common_phrase,
    common_subject,
    common_verb,
    ranked_nouns,
    spellings,
)
from skillmine.mining.drafting.tokens import (
    BREAK,
    MAX_REQUEST_CHARS,
    Tokens,
    is_content,
    stem,
    tokens_of,
    tool_words,
    verb_phrase,
    verbs,
    with_article,
)
from skillmine.mining.drafting.wording import wording
from skillmine.mining.requests import is_question, says
from skillmine.model.topic import Topic

MIN_READ, MAX_READ = 30, 400
MAX_REQUESTS = 100
PROBLEM_SHARE = 0.4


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
    spelt = spellings(requests)
    names = _proper_names(said, counts)
    terms = [s for s in usual if spelt[s] not in names]
    requests = [tuple(BREAK if token in names else token for token in request) for request in requests]
    asking = sum(says(text, "fact_questions") for text in texts) >= len(texts) / 2
    verb = common_verb(requests, asking=asking)
    nouns = ranked_nouns(requests, [s for s in terms if s != verb], counts, keywords)
    has_subject = nouns and (not verb or counts[nouns[0]] >= VERB_SHARE * len(texts))
    subject, spoken = common_subject(requests, nouns, counts, verb) if has_subject else ((), ())
    if not verb and len(subject) > 1 and subject[0] in verbs() and not spoken:
        verb, subject = subject[0], subject[1:]
    guesses = wording(language_of(texts))["name_verbs"]
    shares = {s: counts[s] / len(texts) for s in usual}
    heard = Gist(
        Mood.QUESTION,
        guesses[_kind_of_question(texts, requests)],
        subject,
        spoken,
        shares,
        tuple(map(spelt.__getitem__, terms)),
    )
    problems = sum(says(text, "problem_words") for text in texts)
    if problems >= max(1, PROBLEM_SHARE * len(texts)) and not goal and verb not in word_list("repair_verbs"):
        heard = replace(heard, mood=Mood.PROBLEM, verb=guesses["problem"])
    elif verb and (phrase := common_phrase(requests, verb, subject, shares)):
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


def _kind_of_question(texts: Sequence[str], requests: Sequence[Tokens]) -> str:
    if 2 * sum(says(text, "explaining_questions") for text in texts) >= len(texts):
        return "how"
    if sum("my" in request for request in requests) >= EXTENSION_SHARE * len(texts):
        return "own"
    asks = sum(is_question(text) or says(text, "asking_words", "fact_questions") for text in texts)
    return "fact" if asks >= EXTENSION_SHARE * len(texts) else "other"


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
