"""Finding what can be asked about a passage, by rule: its dates, amounts, names, code and phrases."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import regex

from handicate.records import Passage
from handicate.text import MINOR_WORDS, words

Kind = Literal["time", "amount", "name", "code", "phrase"]
MAX_PHRASE_WORDS = 4
MAX_PAIR_WORDS = 5
# How much practice a fact gets. People ask about dates, amounts and full names about three times as often as about
# one-word names and the phrases that end a clause, and about those twice as often as about other phrases.
MAJOR = 1.0
MIDDLING = 0.5
MINOR = 0.1

_MONTH = "(?:January|February|March|April|May|June|July|August|September|October|November|December)"
_WEEKDAY = "(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)days?"
_YEAR = r"(?:1\d|20)\d\d(?:s|[\u2013-]\d{2,4})?"
_SPELLED = "two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:fif|twen|thir|for|six|nine)t(?:y|een)"
_NUMBER = rf"(?:\p{{Sc}}?\d+(?:[.,]\d+)*|(?i:{_SPELLED}))"
_AMOUNT = rf"(?<![\w.-]){_NUMBER}(?:(?: to |[\u2013-]){_NUMBER})?"
_SYMBOLS = "[kKMGTP]i?(?:B(?:/s)?|bps|Hz|Wh?)|USD|EUR|GBP"
_MEASURES = f"percent|per cent|[mb]illion|(?:second|minute|hour|day|week|month|year|mile)s?|km|ms|{_SYMBOLS}"
_UNIT = rf"(?:%| ?(?:{_MEASURES})\b)"
_CAPITALISED = r"(?:(?:\p{Lu}\.)+|(?:\p{Ll}{1,3}-)?\p{Lu}[\w&]*(?:-\w+)*)"
# Where two patterns match the same words, the earlier one has them.
_PATTERNS: list[tuple[Kind, str]] = [
    ("code", r"(?<=(?<![\w`])`)[^`\s][^`]{0,60}(?=`)"),
    ("time", rf"\b(?:\d\d? {_MONTH}(?: {_YEAR})?|{_MONTH}(?: \d\d?\b,?)? {_YEAR}|{_MONTH} \d\d?)\b"),
    ("time", rf"\b(?:\d\d?:\d\d|\d+(?:st|nd|rd|th) century|{_WEEKDAY})\b"),
    ("time", rf"(?<![\w.,]){_YEAR}(?!\w|[.,]\d|{_UNIT})"),
    ("amount", rf"{_AMOUNT} ?(?:{_SYMBOLS})(?![\w-])"),  # alone, "MB" would pass for a name
    ("name", rf"(?<![\w-]){_CAPITALISED}(?: (?:of |of the |de |von |van )?{_CAPITALISED})*"),
    ("amount", rf"{_AMOUNT}{_UNIT}?(?![\w-])"),
]
_COMPILED = [(kind, regex.compile(pattern)) for kind, pattern in _PATTERNS]
_SPACED = r"[^\W\p{Han}\p{Hiragana}\p{Katakana}]"
_TOKEN = regex.compile(rf"(?P<word>[\p{{Han}}\p{{Katakana}}]{{1,2}}|{_SPACED}+(?:[-'\u2019./]{_SPACED}+)*)|\S")
_BEFORE_VERB = frozenset("can could may might must will would should shall who which it they he she not".split())
_AFTER_VERB = frozenset("a an the its their his her that".split())
_VAGUE = frozenset(
    """
    above across against almost along already although always among another apart around became become becomes began
    behind below beyond came come despite either even ever every few further get gets given go goes having here include
    includes including instead just known later led less like made make makes near need needs never now off often once
    onto own per rather run runs s said same several sometimes still take takes taken throughout thus together too took
    toward towards unless upon use used uses using very via well whether whom within without yet
""".split()
)


class Fact(NamedTuple):
    """A span of a sentence that a question could have as its answer."""

    sentence: str
    start: int
    end: int
    kind: Kind
    weight: float = MAJOR

    @property
    def answer(self) -> str:
        return self.sentence[self.start : self.end]


def facts_in(passage: Passage) -> list[Fact]:
    """The facts of every sentence, in order. No two overlap."""
    return [fact for sentence in passage.sentences for fact in _facts_of(" ".join(sentence.split()))]


def _facts_of(sentence: str) -> list[Fact]:
    found: list[Fact] = []
    taken: set[int] = set()
    for kind, pattern in _COMPILED:
        for match in pattern.finditer(sentence):
            fact = _trimmed(Fact(sentence, match.start(), match.end(), kind))
            if fact and taken.isdisjoint(range(fact.start, fact.end)):
                found.append(fact)
                taken.update(range(fact.start, fact.end))
    spans = _with_pairs_joined(sorted([*found, *_phrases(sentence, taken)]))
    weighed = [fact._replace(weight=_weight(fact)) for fact in spans]
    if not weighed:
        return []
    # Every sentence has a point, and it tends to come last.
    point = max(reversed(weighed), key=lambda fact: (fact.weight, fact.kind == "name"))
    return [fact._replace(weight=MAJOR) if fact is point else fact for fact in weighed]


def _with_pairs_joined(facts: list[Fact]) -> list[Fact]:
    """Make one fact of "law and philosophy", since either half alone is a wrong answer."""
    joined = facts[:1]
    for fact in facts[1:]:
        last = joined[-1]
        pair = last._replace(end=fact.end)
        are_alike = last.kind == fact.kind and fact.kind in ("name", "phrase")
        are_linked = fact.sentence[last.end : fact.start] in (" and ", " or ")
        if are_alike and are_linked and len(pair.answer.split()) <= MAX_PAIR_WORDS:
            joined[-1] = pair
        else:
            joined.append(fact)
    return joined


def _weight(fact: Fact) -> float:
    has_several_words = len(words(fact.answer)) > 1
    if fact.kind == "name":
        return MAJOR if has_several_words else MIDDLING
    if fact.kind == "phrase":
        ends_clause = not fact.sentence[fact.end :].startswith(" ")
        is_subject = has_several_words and fact.start <= len("The ")
        return MIDDLING if ends_clause or is_subject else MINOR
    return MAJOR


def _trimmed(fact: Fact) -> Fact | None:
    """A name, less any word that only has a capital because it opens the sentence."""
    if fact.kind != "name":
        return fact
    first, _, rest = fact.answer.partition(" ")
    if _is_empty(first) and (len(first) == 1 or not first.isupper()):
        return _trimmed(fact._replace(start=fact.start + len(first) + 1)) if rest else None
    is_plain_opening = fact.start == 0 and not rest and first.istitle() and first.isalpha()
    return None if is_plain_opening else fact


def _is_empty(word: str) -> bool:
    return word.lower() in MINOR_WORDS or word.lower() in _VAGUE


def _phrases(sentence: str, taken: set[int]) -> Iterator[Fact]:
    """The last few words of each run of content words."""
    tokens = list(_TOKEN.finditer(sentence + " ."))
    texts = ["", *(token[0].lower() for token in tokens), ""]
    run: list[regex.Match[str]] = []
    for token, before, word, after in zip(tokens, texts, texts[1:], texts[2:], strict=False):
        is_content = token["word"] and not _is_empty(word) and token.start() not in taken
        if is_content and not _is_likely_verb(before, word, after):
            run.append(token)
        elif run:
            yield Fact(sentence, run[-MAX_PHRASE_WORDS:][0].start(), run[-1].end(), "phrase")
            run = []


def _is_likely_verb(before: str, word: str, after: str) -> bool:
    if before in ("a", "an", "the"):
        return False
    return before in _BEFORE_VERB or after in _AFTER_VERB or (len(word) > 4 and word.endswith(("ed", "ly")))
