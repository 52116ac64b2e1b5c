"""Private-use code points that mean the same in every font: those of Adobe's glyph list, and shifted Thai marks."""

_THAI_TONES = "\u0e48\u0e49\u0e4a\u0e4b\u0e4c"
STANDARD_PRIVATE_USE: dict[int, str] = {
    start + offset: char
    for start, chars in [
        (0xF6BE, "ȷ"),
        (0xF6D9, "©®™1"),
        (0xF6E9, "ab¢,d$eilmo.rst"),  # superior letters
        (
            0xF700,
            "ฐ\u0e34\u0e35\u0e36\u0e37" + _THAI_TONES * 2 + "ญ\u0e31\u0e4d\u0e47" + _THAI_TONES + "\u0e38\u0e39\u0e3a",
        ),
        (0xF721, "!"),
        (0xF724, "$"),
        (0xF726, "&"),
        (0xF730, "0123456789"),  # old-style digits
        (0xF73F, "?"),
        (0xF761, "abcdefghijklmnopqrstuvwxyz"),  # small capitals
        (0xF7E0, "àáâãäåæçèéêëìíîïðñòóôõö÷øùúûüýþÿ"),
        (0xF8E5, "‾⏐⎯®©™⎛⎜⎝⎡⎢⎣⎧⎨⎩⎪⎮⎞⎟⎠⎤⎥⎦⎫⎬⎭"),  # the pieces of tall delimiters
    ]
    for offset, char in enumerate(chars)
}
