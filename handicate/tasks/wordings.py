"""Rule-made questions about a fact. They cost nothing, and hardly two are alike.

They are not good English. What carries over to people's questions is the question word, and the fact's neighbours.
"""

import random

import regex

from handicate.records import Passage
from handicate.tasks.facts import Fact, Kind
from handicate.tasks.pointed import pointed_openings
from handicate.text import MINOR_WORDS, words

_OPENINGS: dict[Kind, list[str]] = {
    "time": ["When", "When did", "When was", "When does", "In what year", "What"],
    "amount": ["How many", "How many", "How much", "How long", "What", "Which", "What is the"],
    "name": ["Who", "Who was", "Who is", "Where", "What", "Which", "What is the", "What was the"],
    "code": ["What", "Which", "What is the", "How do I"],
    "phrase": ["What", "What", "What is", "What did", "What does", "What are", "Which", "How", "What kind of"],
}
# A narrower sort of fact has question words of its own. Each pattern is tried on the sentence, where the fact begins.
_SORTS: list[tuple[Kind, str, list[str]]] = [
    ("time", r"\w+day", ["When", "When does", "On which day", "Which day", "What day"]),
    ("time", r"\d\d?:", ["When", "When does", "At what time", "What time"]),
    ("amount", r"\S+ ?(?:%|per ?cent)", ["What percentage", "What share", "How much", "How many", "What"]),
    ("amount", r"\S+ (?:second|minute|hour|day|week|month|year)", ["How long", "How many", "How often", "What"]),
    ("name", r"(?<=\b(?i:in|at|near|from) )", ["Where", "Where", "In which", "In what", "What", "Which", "Who"]),
    ("name", r"(?<=\bby (?:the )?)", ["Who", "Who", "Who was", "What", "Which"]),
]
_STRAYS = """
    name type kind called used known main first other part group place person year number thing use have do does did
    is are was were can must the a of in for to with by
""".split()
_WORD = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}]{1,3}|\$?\w+(?:[-'\u2019.,:/]\w+)*%?")
FEWEST_WORDS = 4
MOST_WORDS = 8
REACH = 6
"""A word this far from the fact is half as likely to be used as the one next to it."""
MINOR_WEIGHT = 0.3
TURN_CHANCE = 0.5
TITLE_CHANCE = 0.25
STRAY_CHANCE = 0.3
DROP_CHANCE = 0.2
POINTED_CHANCE = 0.35


def question_about(fact: Fact, passage: Passage, rng: random.Random, *, pointed: bool = False) -> str | None:
    """A question word that fits the fact, and some of the words around it. None if it has no words around it."""
    given_away = set(words(fact.answer))
    chosen = _neighbours(fact, given_away, rng)
    if rng.random() < TURN_CHANCE:
        cut = rng.randint(0, len(chosen))
        chosen = chosen[cut:] + chosen[:cut]
    titles = [title for title in passage.titles if given_away.isdisjoint(words(title))]
    if titles and (rng.random() < TITLE_CHANCE or len(chosen) < FEWEST_WORDS - 1):
        chosen.insert(rng.randint(0, len(chosen)), rng.choice(titles))
    if not chosen:
        return None
    if rng.random() < STRAY_CHANCE:  # people's questions have words that the text lacks
        chosen.insert(rng.randint(0, len(chosen)), rng.choice(_STRAYS))
    openings = _narrower_openings(fact, rng) if pointed else openings_for(fact)
    return " ".join([rng.choice(openings), *chosen]) + "?"


def _narrower_openings(fact: Fact, rng: random.Random) -> list[str]:
    """Openings that fit the fact better than they fit the rest of its sentence."""
    pointed = pointed_openings(fact)
    if pointed and rng.random() < POINTED_CHANCE:
        return pointed
    if fact.kind in ("time", "amount"):
        return [opening for opening in openings_for(fact) if opening not in ("What", "Which")]
    return openings_for(fact)


def openings_for(fact: Fact) -> list[str]:
    """The words that a question about this fact may begin with."""
    for kind, pattern, openings in _SORTS:
        if kind == fact.kind and regex.match(pattern, fact.sentence, pos=fact.start):
            return openings
    return _OPENINGS[fact.kind]


def _neighbours(fact: Fact, given_away: set[str], rng: random.Random) -> list[str]:
    """A few of the sentence's other words, in order. Near ones are likelier, and minor ones less so."""
    before = _WORD.findall(fact.sentence[: fact.start])
    after = _WORD.findall(fact.sentence[fact.end :])
    distances = [*range(len(before), 0, -1), *range(1, len(after) + 1)]
    usable = []
    draws = []
    for word, distance in zip(before + after, distances, strict=True):
        if not given_away.issuperset(words(word)):
            is_minor = word.lower() in MINOR_WORDS
            weight = (MINOR_WEIGHT if is_minor else 1.0) / (1 + (distance / REACH) ** 2)
            usable.append(word.lower() if is_minor and word.istitle() else word)
            draws.append(rng.expovariate(weight))
    count = min(rng.randint(FEWEST_WORDS, MOST_WORDS), max(2, round(0.8 * len(usable))))
    drawn = sorted(range(len(usable)), key=draws.__getitem__)[:count]
    return [usable[place] for place in sorted(drawn)]


def varied(question: str, rng: random.Random) -> str:
    """The question with a few of its words left out."""
    opening, *rest = question.rstrip("?").split() or [""]
    kept = [word for word in rest if rng.random() >= DROP_CHANCE] or rest
    return " ".join([opening, *kept]) + "?"
