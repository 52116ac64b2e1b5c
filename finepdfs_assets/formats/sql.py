"""Evaluates a user's Polars SQL condition on each row of a frame. A condition can read nothing but its row."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from finepdfs_assets.errors import FinepdfsError

if TYPE_CHECKING:
    import polars as pl

MAX_CONDITION_CHARACTERS = 100_000
# Polars takes cubic time for a chain of operators, and overflows its stack on a long one.
MAX_OPERATOR_COUNT = 300  # in one operand of the outermost OR, which is evaluated as a balanced tree
MAX_INEXPENSIVE_TOKENS = 25
MAX_QUOTED_CHARACTERS = 200

_TOKEN = re.compile(
    r"""(?P<comment>--[^\r\n]*+)|(?<!\w)'(?:[^']|'')*+'|"(?:[^"]|"")*+"|\w++|\s++|(?!/\*)[-+*/%<>=!~^&|(),.:\[\]\#@]"""
)
"""Omits the forms that could hide a keyword from `_tokenize`: block comments, and prefixed or dollar-quoted strings."""
_QUERY_KEYWORDS = {"select", "with", "values", "table", "union", "intersect", "except", "join"}
_VALUE_LIST = re.compile(r"\b(?:NOT\s+)?IN\s*\((?:''|[^()'])*\)", re.I)
_OPERATOR = re.compile(r"[-+*/%<>=!~^&|:\[#@]{1,3}|\b(?:and|or|xor|is|in|between|i?like|rlike|regexp|when)\b", re.I)
_DEPTH_CHANGES = {"(": 1, "[": 1, "case": 1, ")": -1, "]": -1, "end": -1}
_PADDING_FUNCTIONS = {"lpad", "rpad", "repeat"}
_UNNEST_CALL = re.compile(r'\bunnest"?\s*\(', re.I)


def evaluate_condition(frame: pl.DataFrame, condition: str) -> pl.Series:
    """Return whether `condition` is true for each row. Null counts as false. Raise `FinepdfsError` if it is invalid."""
    import polars as pl

    validate_condition(condition)
    operands = ["".join(tokens) for tokens in _split_disjunction(_tokenize(condition))]
    query = f"SELECT {_join_disjunction(operands)} AS matches FROM self"
    polars_errors = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
    try:
        try:
            matches = frame.sql(query).to_series()
        except polars_errors:  # an annotator's column of nulls has no type, which string functions need
            matches = frame.cast({pl.Null: pl.String}).sql(query).to_series()
    except polars_errors as error:
        raise create_condition_error(condition, f"is invalid: {_describe_error(error)}") from error
    if matches.dtype not in (pl.Boolean, pl.Null):
        raise create_condition_error(condition, f"must be true or false, and has the type {matches.dtype}.")
    matches = matches.cast(pl.Boolean).fill_null(False)
    return matches if len(matches) == len(frame) else pl.repeat(matches.any(), len(frame), eager=True)


def validate_condition(condition: str) -> None:
    """Raise `FinepdfsError` unless `condition` is one expression on one row. Its columns are not checked."""
    import polars as pl

    for tokens in _split_disjunction(_tokenize(condition)):
        # `sql_expr` has no schema, and needs one for `IN`.
        outline = _VALUE_LIST.sub("IS NULL", "".join("''" if token[0] == "'" else token for token in tokens))
        if len(_OPERATOR.findall(outline)) > MAX_OPERATOR_COUNT:
            raise create_condition_error(
                condition, f"has over {MAX_OPERATOR_COUNT} operators in one term. Use IN, or split it."
            )
        with suppress(pl.exceptions.PolarsError):
            try:
                expression = pl.sql_expr(f"({outline})")
            except pl.exceptions.SQLInterfaceError as error:
                if "pars" in str(error).partition("\n")[0] or "invalid expression" in str(error):
                    raise create_condition_error(condition, "is not a valid SQL expression.") from None
            else:
                if not expression.meta.is_row_separable():
                    raise create_condition_error(condition, "must depend on one row: remove aggregates and windows.")
        if _UNNEST_CALL.search(outline):
            raise create_condition_error(
                condition, "must have one value for each row: use array_contains or array_upper."
            )


def may_be_expensive(condition: str) -> bool:
    """Return whether `condition` pads a string or is long. Polars copies an operand at each level of nesting."""
    tokens = [token.lower().strip('"') for token in _tokenize(condition) if token != " "]
    return len(tokens) > MAX_INEXPENSIVE_TOKENS or not _PADDING_FUNCTIONS.isdisjoint(tokens)


def list_identifiers(condition: str) -> set[str]:
    """Return the words of `condition` outside its strings, which include the names of its columns."""
    return {token.strip('"') for token in _tokenize(condition) if token[0] != "'"}


def _tokenize(condition: str) -> list[str]:
    """Split `condition`, and refuse a subquery: its table functions can read files."""
    if not condition.strip() or len(condition) > MAX_CONDITION_CHARACTERS:
        raise FinepdfsError(f"A condition must have 1 to {MAX_CONDITION_CHARACTERS:,} characters.")
    tokens: list[str] = []
    position = depth = 0
    while position < len(condition):
        match = _TOKEN.match(condition, position)
        depth += (condition[position] == "(") - (condition[position] == ")")
        if match is None or depth < 0:
            raise create_condition_error(
                condition,
                f"has an unexpected or unmatched {condition[position]} at character {position + 1}. "
                "Write strings in 'single quotes'.",
            )
        token, position = match[0], match.end()
        is_reader = token.lower().lstrip('"').startswith("read_") and condition[position:].lstrip().startswith(
            ("(", "--")
        )
        if is_reader or token.lstrip("0123456789").lower() in _QUERY_KEYWORDS:
            raise create_condition_error(condition, f"can't contain {token}: it may read only its own row.")
        tokens.append(" " if match["comment"] or token.isspace() else token)
        if token.strip('"') == "metadata" and condition[position : position + 80].lstrip().startswith(("->", "#>")):
            tokens.append("::json")  # on a string, Polars would look for a struct field
    return tokens


def _split_disjunction(tokens: Sequence[str]) -> list[list[str]]:
    """Return the operands of the outermost OR, which is the operator with the lowest precedence."""
    operands: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += _DEPTH_CHANGES.get(token.lower(), 0)
        if depth < 0:  # a column is named `end`, so `depth` is unreliable
            return [list(tokens)]
        if depth == 0 and token.lower() == "or":
            operands.append([])
        else:
            operands[-1].append(token)
    return operands


def _join_disjunction(operands: Sequence[str]) -> str:
    if not (middle := len(operands) // 2):
        return f"({operands[0]})"
    return f"({_join_disjunction(operands[:middle])} OR {_join_disjunction(operands[middle:])})"


def create_condition_error(condition: str, problem: str) -> FinepdfsError:
    quotation = condition[:MAX_QUOTED_CHARACTERS] + "…" * (len(condition) > MAX_QUOTED_CHARACTERS)
    return FinepdfsError(f"The condition {quotation!r} {problem}")


def _describe_error(error: BaseException) -> str:
    return " ".join(str(error).split("\n\n")[0].split()).rstrip(".") + "."
