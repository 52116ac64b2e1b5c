"""Generates formulas from a seeded grammar, in the notation that the parser writes."""

import random

LETTERS = [
    *"abcdfghkmnpqrstuvwxyzABCFGHLMNPRSTVX",
    *[r"\alpha", r"\beta", r"\gamma", r"\lambda", r"\mu", r"\pi", r"\sigma", r"\theta", r"\Omega"],
]
STYLED_LETTERS = [r"\mathbf{v}", r"\mathbf{A}", r"\mathbb{R}", r"\mathcal{F}", r"\mathfrak{g}"]
BINARY_OPERATORS = ["+", "-", "+", "-", r"\cdot ", r"\times ", r"\pm ", r"\cup ", r"\otimes "]
RELATIONS = ["=", "=", "=", "<", r"\leq ", r"\geq ", r"\neq ", r"\in ", r"\subset ", r"\to ", r"\approx ", r"\mapsto "]
DELIMITERS = [("(", ")"), ("[", "]"), (r"\{", r"\}"), ("|", "|"), (r"\langle ", r"\rangle ")]


class FormulaGenerator:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)

    def generate_inline(self) -> str:
        return self._generate_relation(1)

    def generate_display(self) -> str:
        choose = self._random.choice
        match self._random.randrange(10):
            case 0:
                environment = choose(["pmatrix", "bmatrix", "vmatrix"])
                return f"{self._generate_letter()}={self._generate_grid(environment, choose([2, 3]), choose([2, 3]))}"
            case 1:
                rows = [f"{self._generate_sum(1)}&{self._generate_relation(0)}" for _ in range(choose([2, 3]))]
                return rf"{self._generate_letter()}=\begin{{cases}}{r'\\'.join(rows)}\end{{cases}}"
            case 2:
                first, second = (self._generate_sum(1) for _ in range(2))
                return rf"\begin{{aligned}}{self._generate_letter()}&={first}\\&={second}\end{{aligned}}"
        return self._generate_relation(2)

    def _generate_grid(self, environment: str, row_count: int, column_count: int) -> str:
        rows = ["&".join(self._generate_sum(0) for _ in range(column_count)) for _ in range(row_count)]
        return rf"\begin{{{environment}}}{r'\\'.join(rows)}\end{{{environment}}}"

    def _generate_letter(self) -> str:
        return self._random.choice(LETTERS) + " "

    def _generate_relation(self, depth: int) -> str:
        return self._generate_term(min(depth, 1)) + self._random.choice(RELATIONS) + self._generate_sum(depth)

    def _generate_sum(self, depth: int) -> str:
        if self._random.random() < 0.55:
            return self._generate_term(depth)
        return self._generate_term(depth) + self._random.choice(BINARY_OPERATORS) + self._generate_term(depth)

    def _generate_script(self, depth: int) -> str:
        choose, letter = self._random.choice, self._generate_letter
        nested = [f"{letter()}_{{{choose('12ij')}}}", f"-{letter()}^{{2}}"] if depth else []
        return choose([letter(), letter(), choose("0123"), f"{letter()}+1", *nested])

    def _generate_term(self, depth: int) -> str:
        choose, letter = self._random.choice, self._generate_letter
        match self._random.randrange(17 if depth else 9):
            case 0:
                return f"{self._random.randrange(2, 100)}{letter()}"
            case 1:
                return choose([letter(), choose(STYLED_LETTERS)])
            case 2 | 3:
                return f"{letter()}_{{{self._generate_script(depth)}}}"
            case 4:
                return f"{letter()}^{{{self._generate_script(depth)}}}"
            case 5:
                return f"{letter()}_{{{self._generate_script(0)}}}^{{{self._generate_script(0)}}}"
            case 6:
                return rf"\{choose(['hat', 'bar', 'tilde', 'vec', 'dot'])}{{{choose('acnrsuvxyz')}}}"
            case 7:
                return f"{letter()}{choose(['', "'"])}({letter()},{letter()})"
            case 8:
                return rf"\{choose(['sin', 'log', 'exp'])} {letter()}"
            case 9 | 10:
                return rf"\frac{{{self._generate_sum(depth - 1)}}}{{{self._generate_sum(depth - 1)}}}"
            case 11:
                return rf"\sqrt{choose(['', '', '[3]'])}{{{self._generate_sum(depth - 1)}}}"
            case 12:
                operator = choose([r"\sum", r"\prod", r"\int", r"\bigcup"])
                return f"{operator}_{{{choose('ijk')}=0}}^{{{choose('nN')}}}{self._generate_term(depth - 1)}"
            case 13:
                left, right = choose(DELIMITERS)
                fraction = rf"\frac{{{self._generate_sum(0)}}}{{{letter()}}}"
                return rf"\left{left}{fraction}\right{right}{choose(['', '^{2}'])}"
            case 14:
                return rf"\lim_{{{letter()}\to\infty}}{self._generate_term(depth - 1)}"
            case 15:
                return rf"\binom{{{letter()}}}{{{choose('k2')}}}"
        return rf"\overline{{{letter()}+{letter()}}}"
