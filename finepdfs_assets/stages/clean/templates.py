"""High-precision templates for two kinds of generated English spam: ebook downloads and market-report sales.

A match needs several of the generator's phrases, beginning in the prefix of the document. Less certain documents are
left to the ranker and a reviewer.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

PREFIX_CHARACTERS = 700
WINDOW_CHARACTERS = 6000
MAX_CHARACTERS_PER_PHRASE = 1500
"""A document with more text than this per matched phrase must also match in its second half."""
MAX_CHARACTERS_PER_OFFER = 2500
"""With more text than this per offer, a sales pitch contains enough analysis to need a review."""
MIN_PHRASE_COUNT = 3
MIN_OFFER_COUNT = 2
MIN_TAIL_MATCH_COUNT = 2


@dataclass(frozen=True, slots=True)
class TemplateMatch:
    template: str
    phrases: tuple[str, ...]


def _compile_patterns(*patterns: str) -> tuple[re.Pattern[str], ...]:
    """Compile `patterns`, in which `~` matches the one to three words that a generator replaces with synonyms."""
    return tuple(re.compile(pattern.replace("~", r"(?:\S+ ){0,2}\S+")) for pattern in patterns)


EBOOK_PHRASES = _compile_patterns(
    r"people have (?:search|look)\w* ~ times? for their",
    r"end(?:ing)? (?:up|~) in (?:malicious|infectious|harmful) downloads",
    r"with a (?:cup|mug) of (?:tea|coffee) in the afternoon, (?:instead|~) they",
    r"(?:bugs|virus) inside their (?:laptop|desktop|computer)",
    r"to it is set as public",
    r"less latency ~ to download",
    r"universally compatible ~ any devices to read",
    r"right here, we have countless (?:books?|ebook)",
    r"variant types and ~ type of the books",
    r"various ~ sorts of books are readily",
    r"one of the favored (?:books?|ebook)",
    r"you remain in the best website to",
    r"yeah, reviewing a (?:books?|ebook)",
    r"could ~ your (?:close|near) \w+ listings",
    r"just one of the solutions for you to be successful",
    r"can be taken as ~ as picked to act",
    r"now is not type of (?:challenging|inspiring) means",
    r"borrowing from your \w+ to ~ them",
    r"means to specifically (?:get|acquire) (?:guide|lead) by on-line",
    r"will not waste your time\. ~ me, the e-book will",
    r"one of the factors by obtaining the soft documents",
    r"to spend to go to the (?:books?|ebook) ~ as ~ as search for them",
    r"it will ~ squander the time",
    r"shelf by shelf, it is ~ problematic",
    r"(?:book|books|ebook) compilations in this website",
    r"by searching the title, publisher, or authors of guide",
    r"in the house, workplace, or perhaps in your method",
    r"experience and ~ by spending more cash",
    r"something basic in the beginning\? that.s something that will",
    r"globe, experience, some places",
    r"to ~ reviewing habit",
    r"you have remained in right site to",
    r"could (?:buy|purchase) (?:guide|lead) ",
    r"after getting deal\. so, ",
    r"if you ally \w+ such a referred",
    r"best seller from us currently from several preferred authors",
    r"lots of novels, tale, jokes, and more fictions collections",
    r"lesson, amusement, as ~ as ~ can be gotten by just checking out",
    r"numerous (?:book|books|ebook) collections from fictions to scientific research",
    r"we have made it easy for you to find a pdf ebooks? without any digging",
    r"our library is the biggest of these that have literally hundreds of thousands",
    r"access to our ebooks online or by storing it on your computer",
    r"i did not think that this would work, my best friend showed me this website",
    r"in order to read or download .{1,150} ebook, you need to create a free account",
)
EBOOK_DOWNLOAD_PATTERN = re.compile(
    r"download (?:file |free )?(?:pdf|ebook)|read (?:online|free|pdf)|file type pdf|by guest\b"
)

REPORT_OFFERS = _compile_patterns(
    r"(?:request|get|download|grab|ask for) (?:(?:a|an|the|your|for|free|pdf|exclusive|latest|full) ){0,4}sample",
    r"quir(?:e|y) (?:more )?before (?:buying|purchas)",
    r"(?:buy|purchase|order) (?:(?:this|the|a|now|full|complete|premium|research|copy|of) ){1,4}report",
    r"(?:single|multi|corporate|enterprise)[ -]user licen[sc]e",
    r"(?:ask for|check|get|request|avail) (?:\S+ ){0,3}discount",
    r"(?:browse|access|view) (?:the )?(?:full|complete|detailed) (?:\w+ )?report",
    r"(?:request (?:for )?customi[sz]ation|speak (?:to|with) (?:an |our )?analyst)",
)
REPORT_PHRASES = _compile_patterns(
    r"cagr",
    r"forecast (?:period|to 20|20)",
    r"(?:key|major|leading|top|prominent) (?:market )?(?:players|manufacturers|vendors)",
    r"competitive landscape",
    r"market (?:size|share)",
    r"market segment|segment(?:ed|ation)? by (?:type|application|product|region)",
    r"asia.pacific",
    r"market (?:research )?report",
)
REPORT_TITLE_PATTERN = re.compile(r"market\b.{0,120}?(?:20\d\d|report|forecast|cagr)")

SPAM_DISCUSSION_PATTERN = re.compile(
    r"\b(?:spam\w*|scam\w*|phishing|fraudulent|boilerplate|doorway pages?|keyword.stuff\w+|content farms?|spun text"
    r"|(?:auto|machine).generated|junk|fake (?:e?books?|pdfs?|reports?))\b"
)
"""Matches a text that discusses spam, and so may quote it."""


def match_template(text: str) -> TemplateMatch | None:
    head = text[:WINDOW_CHARACTERS].lower()
    matchers: list[Callable[[str, str], TemplateMatch | None]] = []
    if "book" in head[: 2 * PREFIX_CHARACTERS]:
        matchers.append(_match_ebook_download)
    if "market" in head[:PREFIX_CHARACTERS]:
        matchers.append(_match_market_report)
    if matchers:
        head = _normalize_whitespace(head)
    for matcher in matchers:
        if (match := matcher(head, text)) and not SPAM_DISCUSSION_PATTERN.search(head):
            return match
    return None


def _match_ebook_download(head: str, text: str) -> TemplateMatch | None:
    prefix = head[:PREFIX_CHARACTERS]
    if not any(pattern.search(prefix) for pattern in EBOOK_PHRASES):
        return None
    phrases = _find_phrases(EBOOK_PHRASES, head)
    if len(phrases) < MIN_PHRASE_COUNT or _is_quoted(head, phrases):
        return None
    if len(text) > MAX_CHARACTERS_PER_PHRASE * len(phrases):
        tail = _get_tail(text)
        if len(EBOOK_DOWNLOAD_PATTERN.findall(tail)) + len(_find_phrases(EBOOK_PHRASES, tail)) < MIN_TAIL_MATCH_COUNT:
            return None
    return TemplateMatch("ebook_download", phrases)


def _match_market_report(head: str, text: str) -> TemplateMatch | None:
    """Match a text that repeatedly asks the reader to order the report. Market analysis alone is useful text."""
    if not REPORT_TITLE_PATTERN.search(head, 0, PREFIX_CHARACTERS) or not _find_phrases(REPORT_OFFERS, head):
        return None
    tail = _get_tail(text)
    offers, phrases = _find_phrases(REPORT_OFFERS, f"{head} {tail}"), _find_phrases(REPORT_PHRASES, head)
    min_offer_count = max(MIN_OFFER_COUNT, len(text) / MAX_CHARACTERS_PER_OFFER)
    if len(offers) < min_offer_count or len(phrases) < MIN_PHRASE_COUNT or _is_quoted(head, offers):
        return None
    return TemplateMatch("market_report", offers + phrases)


def _find_phrases(patterns: tuple[re.Pattern[str], ...], text: str) -> tuple[str, ...]:
    return tuple(match[0] for pattern in patterns if (match := pattern.search(text)))


def _is_quoted(head: str, phrases: tuple[str, ...]) -> bool:
    """Return whether the first of `phrases` in `head` is inside quotation marks."""
    preceding_text = head[: min((offset for phrase in phrases if (offset := head.find(phrase)) >= 0), default=0)]
    return preceding_text.count('"') % 2 == 1 or preceding_text.count("“") > preceding_text.count("”")


def _get_tail(text: str) -> str:
    return _normalize_whitespace(text[max(len(text) // 2, len(text) - WINDOW_CHARACTERS) :].lower())


def _normalize_whitespace(text: str) -> str:
    return " ".join(text.split())
