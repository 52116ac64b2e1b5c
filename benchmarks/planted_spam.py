"""Model-written spam for the cleaning benchmark, in wordings that neither the templates nor the seed texts use."""

import random
from pathlib import Path

UNIQUE_SPAM_TEXTS = Path(__file__).with_name("planted_one_offs.txt").read_text("utf-8").splitlines()
"""Ebook and market-report advertisements, no two of which share a sentence."""
FAMILIES = {
    "ebook": (
        ["Organic Chemistry", "The Tudor Navy", "Tractor Repair", "Macroeconomics", "Birds of Peru", "Calculus II"],
        """Looking for {}? Your search ends on this page.
        Members unlock {} together with two million other titles.
        Grab your copy of {} before the link expires.
        The file opens on any phone, tablet or e-reader.
        A trial membership costs nothing and takes one minute to set up.
        Readers gave {} five stars and could not put it down.
        Pick a mirror below and the transfer starts at once.
        Why pay a bookshop when {} is one tap away?
        All chapters of {} are included, scanned in high quality.
        Our servers were checked today and hold no viruses.""",
    ),
    "report": (
        ["Industrial Valve", "Oat Milk", "Dental Laser", "Drone Battery", "Pet Insurance", "Copper Foil"],
        """Our newest study of the {} industry runs to 240 pages and 90 charts.
        Secure your edition today and stay ahead of rival {} suppliers.
        Revenue projections for {} are broken down by country through 2034.
        Write to our sales desk for a complimentary excerpt.
        Early subscribers save a fifth off the list price.
        Thirty {} companies are profiled, with a SWOT table for each.
        Investors rely on our intelligence to spot lucrative {} opportunities.
        Team and site-wide editions are on sale, with analyst hours included.
        The publication sizes {} demand by channel and end user.""",
    ),
    "helpline": (
        ["printer", "airline booking", "email account", "antivirus", "router", "accounting software"],
        """Trouble with your {}? Ring our toll-free desk at 1-800-555-0142.
        Certified {} technicians pick up day and night.
        Dial 1-800-555-0142 for the {} customer care number.
        Do not wait in a queue: a live agent fixes your {} in minutes.
        The {} helpline number is open on every holiday.
        Thousands of happy callers trust our {} support team.
        For refunds and lost passwords, phone 1-800-555-0142 right away.
        One call settles any {} error code.""",
    ),
    "replica": (
        ["watches", "handbags", "sneakers", "sunglasses", "football shirts", "down jackets"],
        """Top-grade replica {} straight from the factory outlet.
        Nobody can tell our {} from the designer originals.
        Clearance on luxury {}: everything must go this weekend.
        Wholesale buyers of {} get a gift with each parcel.
        We accept every card and ship worldwide in plain boxes.
        Add the hottest {} of the season to your basket.
        Shop our store for AAA quality {} at a tenth of retail.
        Stocks are running low, so hurry.""",
    ),
    "dating": (
        ["Leeds", "Denver", "Perth", "Calgary", "Dublin", "Austin"],
        """Lonely singles in {} want to chat with you tonight.
        Join the hottest hookup site in {} without paying a cent.
        Browse thousands of photos of women near {}.
        Make a profile and get your first flirty message in seconds.
        No strings attached, and totally discreet.
        Mature dating in {} has never been this easy.
        Three new matches are waiting for your reply.
        Meet someone special in {} before the weekend.""",
    ),
}


def generate_spam(count: int, filler: list[str], rng: random.Random) -> list[str]:
    """Generate `count` documents. Every second one is padded to twice its length with `filler`, like a doorway page."""
    documents = []
    for index in range(count):
        subjects, lines = list(FAMILIES.values())[index % len(FAMILIES)]
        subject = rng.choice(subjects)
        text = " ".join(line.strip().format(subject) for line in rng.sample(lines.split("\n"), 6))
        documents.append(f"{text}\n{rng.choice(filler)[: len(text)]}" if index % 2 else text)
    return documents
