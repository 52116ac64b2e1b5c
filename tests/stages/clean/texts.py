"""Texts for the cleaning tests."""

import random


def generate_paragraph(seed, word_count=40):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("aeioustrnlm", k=rng.randint(2, 9))) for _ in range(word_count)) + "."


def generate_article(first_seed, paragraph_count):
    return "\n\n".join(generate_paragraph(seed) for seed in range(first_seed, first_seed + paragraph_count))


def generate_ebook_spam(title):
    return (
        f"{title}\nThanks for choosing {title}. People have searched many times for their books like {title}, but end"
        f" up in harmful downloads. We keep {title} on our shelves and access to it is set as public. Our servers give"
        " you less latency time to download it, and it is universally compatible with any devices to read."
    )


def generate_report_spam(product):
    return (
        f"Global {product} Market Report 2031\nThe {product} market size will rise at a CAGR of 7% over the forecast"
        f" period. We profile the key players.\nRequest a free sample: example.com/s\nAsia Pacific leads in {product}."
        "\nSingle user license: $3,900. Inquire before buying."
    )
