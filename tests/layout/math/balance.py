import re


def has_balanced_groups(latex):
    depth = 0
    for token in re.findall(r"\\left(?![a-z])|\\right(?![a-z])|\\begin|\\end|\\.|[{}]", latex):
        depth += (token in ("{", r"\left", r"\begin")) - (token in ("}", r"\right", r"\end"))
        if depth < 0:
            return False
    return depth == 0
