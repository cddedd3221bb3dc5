"""Words in English and Chinese. Other languages get split words but no word lists."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from importlib import resources

LANGUAGES = ("en", "zh")

HAN = re.compile(r"[\u3400-\u4dbf\u4e00-\u9fff]")
_RUN = re.compile(r"(?P<han>[\u3400-\u4dbf\u4e00-\u9fff]+)|[^\W_\u3400-\u9fff]+(?:'[a-z]+)?")
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\x00-\x7f]+")
_KANA = re.compile(r"[\u3040-\u30ff]")


def words(text: str) -> list[str]:
    """Lower-case words in order, without punctuation. Chinese is segmented."""
    found: list[str] = []
    for run in _RUN.finditer(text.casefold().replace("’", "'")):
        if run["han"]:
            import rjieba  # loads its dictionary on import

            found += rjieba.cut(run["han"])
        else:
            found.append(run[0])
    return found


def name_words(name: str) -> list[str]:
    """The lower-case words of a tool's or a field's name, in snake, kebab or camel case."""
    return [part.lower() for part in _NAME_PART.findall(name)]


def language_of(texts: Iterable[str]) -> str:
    """Chinese when most of the texts are, and English for everything else."""
    votes = [bool(HAN.search(text)) and not _KANA.search(text) for text in texts]
    return "zh" if 2 * sum(votes) > len(votes) else "en"


@cache
def word_list(name: str) -> frozenset[str]:
    """A list from this package's TOML files, in all languages together."""
    return frozenset(entry for language in LANGUAGES for entry in _lists(language).get(name, ()))


@cache
def phrase_pattern(*names: str) -> re.Pattern[str]:
    """Matches any entry of the lists, in any letter case and never inside a longer Latin word."""
    phrases = {phrase for name in names for phrase in word_list(name)}
    longest_first = sorted(phrases, key=lambda phrase: (-len(phrase), phrase))
    latin = "|".join(re.escape(p).replace("'", "['’]?") for p in longest_first if not HAN.search(p)) or "(?!)"
    han = "|".join(re.escape(p) for p in longest_first if HAN.search(p)) or "(?!)"
    return re.compile(rf"(?<![a-z])(?:{latin})(?![a-z])|{han}", re.IGNORECASE)


def changes_data(tool: str) -> bool | None:
    """What the first known verb in a tool's name says; None when it has none."""
    parts = words(" ".join(name_words(tool)))
    for at, word in enumerate(parts):
        if word in word_list("write_verbs") or word in word_list("read_verbs"):
            looks_up = word in word_list("noun_verbs") and parts[-1] in word_list("lookup_endings")
            looks_up |= " ".join(parts[at:]) in word_list("lookup_names")
            return word in word_list("write_verbs") and not looks_up
    return None


@cache
def _lists(language: str) -> dict[str, list[str]]:
    return tomllib.loads(resources.files(__name__).joinpath(f"{language}.toml").read_text(encoding="utf-8"))
