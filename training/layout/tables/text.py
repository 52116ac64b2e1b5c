"""Random words, sentences, numbers and code for generated documents."""

import re
from collections.abc import Callable
from random import Random

MONTHS = ["January", "March", "April", "June", "September", "October", "December"]
UNITS = ["(%)", "(s)", "(ms)", "[m]", "(kg)", "(n)", "(USD)", "(in millions)", "[GeV]", "(95% CI)", "↑", "↓", "(1)"]
_GREEK = ["alpha", "beta", "gamma", "delta", "lambda", "mu", "sigma", "theta", "omega", "Delta", "rho", "tau"]


class TextSampler(Random):
    """A random number generator that samples runs of words from `text`."""

    def __init__(self, seed: str, text: str, has_math: bool = False) -> None:
        super().__init__(seed)
        self.has_math = has_math  # `$…$` is typeset as LaTeX
        self.separator = " " if text.count(" ") > len(text) / 20 else ""
        self.words = re.findall(r"[^\s<>&$^{}\\_#~|\"]{1,18}" if self.separator else r"[^\s\d<>&]{1,2}", text)

    def sample_boolean(self, probability: float) -> bool:
        return self.random() < probability

    def sample_words(self, min_count: int, max_count: int) -> str:
        count = self.randint(min_count, max_count)
        start = self.randrange(len(self.words) - count)
        return self.separator.join(self.words[start : start + count])

    def sample_phrase(self, min_count: int = 1, max_count: int = 3) -> str:
        text = re.sub(r"[.,;:()!?]", "", self.sample_words(min_count, max_count)).strip()
        while len(text) < 3:
            text += self.sample_words(1, 1).strip(".,;:")
        return text[0].upper() + text[1:]

    def sample_prose(self, min_count: int, max_count: int) -> str:
        text = self.sample_words(min_count, max_count).rstrip(".,;:")
        return text[:1].upper() + text[1:] + "."

    def sample_acronym(self) -> str:
        letters = "".join(self.choices("ABCDEFGHKLMNPRSTUV", k=self.randint(2, 5)))
        return letters + self.choice(["", "", "", "Net", f"-{self.randint(1, 101)}", f"@{self.randint(1, 9)}", "-base"])

    def sample_identifier(self) -> str:
        words = [
            "get",
            "set",
            "value",
            "index",
            "count",
            "node",
            "file",
            "name",
            "max",
            "size",
            "x",
            "i",
            "buf",
            "list",
        ]
        return self.choice("__.-").join(self.sample(words, self.randint(1, 3)))

    def sample_symbol(self) -> str:
        letter, digit = self.choice("xyznkpRTNEf"), self.randint(0, 12)
        if not self.has_math:
            return self.choice([letter, f"{letter}{digit}", f"{letter}^{{2}}", self.choice("αβλμσ")])
        base = self.choice([letter, "\\" + self.choice(_GREEK)])
        scripts = ["", "", f"_{{{digit}}}", "^2", f"_{{{digit}}}^{{2}}", r"_{\mathrm{max}}", "(t)", f"={digit}"]
        return f"${base}{self.choice(scripts)}$"

    def sample_formula(self, max_term_count: int = 4) -> str:
        """Return LaTeX without delimiters."""
        templates = [
            "A",
            "A",
            "A B",
            r"\frac{A}{B}",
            r"\sqrt{A}",
            r"\sum_{i=1}^{n} {A}",
            r"\int_0^1 {A}\,dx",
            "(A-B)",
            "2",
        ]
        terms = [
            re.sub("[AB]", lambda _: self.sample_symbol().strip("$").split("=")[0] + " ", self.choice(templates))
            for _ in range(self.randint(1, max_term_count))
        ]
        return self.choice(["+", "-", r"\cdot "]).join(terms)

    def sample_date(self) -> str:
        month, day, year = self.choice(MONTHS), self.randint(1, 31), self.randint(1990, 2025)
        return self.choice([f"{month} {day}, {year}", f"{day} {month} {year}", f"{day}/{day % 12 + 1}/{year}"])

    def create_number_sampler(self) -> Callable[[], str]:
        """Return a sampler of numbers that share a format, as those of one column do."""
        digit_count, decimal_count = (
            self.choice([0, 1, 2, 2, 2, 3, 3, 4, 5, 7]),
            self.choice([0, 0, 0, 1, 1, 2, 2, 3, 4]),
        )
        separators = str.maketrans(",.", self.choice([",."] * 7 + [" ,", ".,"]))
        spread, negative_rate = self.choice([0.3, 0.3, 1, 2.5]), self.choice([0, 0, 0, 0.3])
        templates = ["A"] * 22 + ["A%", "A%", "A %", "A ± B", "A±B", "A (B)", "A (B%)", "A–B", "(A, B)", "A*", "A^{a}"]
        templates += ["A ms", "AM", "A / B", "A (A-B)", "€A", "A to B", "A × 10^{-3}", "<A", "+A"]
        if self.has_math:
            templates += [r"$A \pm B$", r"$A_{\pm B}$", "$A^{+B}_{-B}$", r"$A\times 10^{-4}$", "A $^{**}$", "$A$"]
        template = self.choice(templates)

        def format_number(match: re.Match[str]) -> str:
            value = 10 ** (max(digit_count, not decimal_count) - self.random() * spread - (match[0] == "B"))
            return f"{value:,.{decimal_count}f}".translate(separators)

        return lambda: "-" * self.sample_boolean(negative_rate) + re.sub("[AB]", format_number, template)

    def sample_code(self, line_count: int) -> list[str]:
        """Return source code, some of it with aligned operators or comments."""
        comment, width = self.choice(["//", "#", "%", ";", "--", "/*"]), self.randint(24, 36)
        comment_rate, name_width = self.choice([0, 0.2, 0.9]), self.choice([0, 0, 12])
        templates = [
            "N = A;",
            "N = A(A, 1);",
            "if (A < 10) {",
            "}",
            "return A;",
            "for A in A:",
            "int     A;",
            "end",
            "",
        ]
        templates = self.choice(
            [templates, templates, ["N = A", "N := 12;", "N : A"], ["mov     A, A", "add     A, 4"]]
        )
        lines, indent = [], 0
        for _ in range(line_count):
            statement = re.sub(
                "[AN]",
                lambda match: self.sample_identifier()[:11].ljust(name_width * (match[0] == "N")),
                self.choice(templates),
            )
            line = "  " * indent + statement
            lines.append(
                f"{line:{width}} {comment} {self.sample_identifier()} it" if self.sample_boolean(comment_rate) else line
            )
            indent = min(max(indent + self.choice([-1, 0, 0, 0, 1]), 0), 3)
        return lines
