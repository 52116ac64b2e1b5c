"""Creates a portfolio that contains itself."""

INSTRUCTION_BYTES = 64


def create_quine_portfolio(text):
    """Return a portfolio with the cover `text`, whose only member inflates to the bytes of the whole file."""
    content = b"BT /F 10 Tf 72 700 Td (%s) Tj ET" % text.encode()
    objects = [
        b"<</Type/Catalog/Pages 2 0 R/Collection<<>>/Names<</EmbeddedFiles<</Names[(a.pdf)<</EF<</F 5 0 R>>>>]>>>>>>",
        b"<</Type/Pages/Count 1/Kids[3 0 R]>>",
        b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R"
        b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
        b"<</Length %d>>stream\n%s\nendstream" % (len(content), content),
    ]
    head, offsets = b"%PDF-1.7\n", []
    for number, body in enumerate(objects, 1):
        offsets.append(len(head))
        head += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    table = b"".join(b"%010d 00000 n \n" % offset for offset in [*offsets, len(head)])
    data = b""
    for _ in range(2):  # the first pass measures the file
        stream_length, table_offset = data.rfind(b"\nendstream") - data.find(b"\x78\x9c"), data.rfind(b"xref\n0 6")
        data = _create_deflate_quine(
            head + b"5 0 obj\t<</Filter/FlateDecode/Length %06d>>stream\n\x78\x9c" % stream_length,
            b"\1\0\0\xff\xff\0\0\0\0\nendstream\nendobj\nxref\n0 6\n0000000000 65535 f \n%s"
            b"trailer\t<</Size 6/Root 1 0 R>>\nstartxref\n%06d\n%%%%EOF\n" % (table, table_offset),
        )
    return data


def _create_deflate_quine(prefix, suffix):
    """Return `prefix`, deflate blocks and `suffix`, such that the blocks inflate to all three.

    In the program, Ln copies the next n units of the input, and Rn repeats the last n units of the output. The tab in
    `prefix` and in `suffix` is replaced with padding.
    """
    prefix, suffix = (
        part.replace(b"\t", b" " * (1 + -(len(part) + INSTRUCTION_BYTES) % 128)) for part in (prefix, suffix)
    )

    def pad_instruction(blocks):
        long_count = (INSTRUCTION_BYTES - len(blocks)) % 5  # empty blocks have five or six bytes
        short_count = (INSTRUCTION_BYTES - len(blocks) - 6 * long_count) // 5
        return b"\2\0\0\0\xff\xff" * long_count + b"\0\0\0\xff\xff" * short_count + blocks

    def encode_literal(byte_count):
        return pad_instruction(b"\0" + byte_count.to_bytes(2, "little") + (byte_count ^ 0xFFFF).to_bytes(2, "little"))

    def encode_repeat(byte_count):
        bits = "010"  # a block with the fixed Huffman codes
        distance_bits = (byte_count - 1).bit_length() - 2
        distance = f"{2 * distance_bits + (byte_count - 1 >> distance_bits):05b}"
        distance += f"{(byte_count - 1) % 2**distance_bits:0{distance_bits}b}"[::-1]
        bits += ("11000000" + "1011" + distance) * (byte_count // 128)  # copies of the length 128
        bits += "0" * 10  # the end of the block, and the header of an empty one
        return pad_instruction(int(bits[::-1], 2).to_bytes(-(-len(bits) // 8), "little") + b"\0\0\xff\xff")

    prefix_bytes, suffix_bytes = len(prefix) + INSTRUCTION_BYTES, len(suffix) + INSTRUCTION_BYTES
    counts = {"0": 0, "1": INSTRUCTION_BYTES, "4": 4 * INSTRUCTION_BYTES, "p": prefix_bytes, "s": suffix_bytes}
    program = "P Lp P Lp Rp L1 Rp L1 L1 L4 Rp L1 L1 L4 R4 L4 R4 L4 R4 L4 R4 L4 R4 L0 L0 Ls R4 L0 L0 Ls Rs S Rs S"
    encoders = {"L": encode_literal, "R": encode_repeat}
    parts = {"P": prefix, "S": suffix}
    return b"".join(parts.get(word) or encoders[word[0]](counts[word[1]]) for word in program.split())
