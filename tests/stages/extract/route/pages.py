"""Builds real PDF pages, with and without faults."""

import re

import pymupdf

from finepdfs_assets.settings import Settings
from finepdfs_assets.steps.extract.reading import read_pdf

PROSE = {
    "English": "The river rises in the hills to the north and flows through three towns before it reaches the sea. "
    "In spring the water is high, and the farmers move their sheep to the upper fields. A stone bridge, which was "
    "built more than two hundred years ago, still carries the road to the market. Children learn to swim below it.",
    "German": "Der Fluss entspringt in den Hügeln im Norden und fließt durch drei Städte, bevor er das Meer erreicht. "
    "Im Frühling steht das Wasser hoch, und die Bauern treiben ihre Schafe auf die oberen Weiden. Über die alte Brücke "
    "führt noch heute die Straße zum Markt.",
    "Polish": "Rzeka wypływa ze wzgórz na północy i przepływa przez trzy miasta, zanim dotrze do morza. Wiosną woda "
    "jest wysoka, a rolnicy przepędzają owce na wyższe pastwiska. Kamienny most wciąż prowadzi na rynek.",
    "Vietnamese": "Con sông bắt nguồn từ những ngọn đồi phía bắc và chảy qua ba thị trấn trước khi đổ ra biển. Vào mùa "
    "xuân nước dâng cao, và nông dân đưa đàn cừu lên những cánh đồng phía trên. Cây cầu đá vẫn dẫn đường tới chợ.",
    "Russian": "Река берёт начало в холмах на севере и протекает через три города, прежде чем достигнет моря. Весной "
    "вода стоит высоко, и крестьяне перегоняют овец на верхние пастбища. По каменному мосту дорога ведёт к рынку.",
    "Greek": "Το ποτάμι πηγάζει από τους λόφους του βορρά και περνά από τρεις πόλεις πριν φτάσει στη θάλασσα. Την "
    "άνοιξη το νερό ανεβαίνει και οι αγρότες μεταφέρουν τα πρόβατά τους στα ψηλότερα χωράφια.",
    "Hebrew": "הנהר נובע בגבעות שבצפון וזורם דרך שלוש ערים לפני שהוא מגיע אל הים. באביב המים גבוהים והאיכרים מעבירים "
    "את הכבשים אל השדות העליונים. גשר האבן הישן עדיין מוביל אל השוק.",
    "Chinese": "这条河发源于北方的丘陵，流经三座城镇，最后注入大海。春天水位很高，农民把羊群赶到高处的牧场。"
    "一座两百多年前修建的石桥至今仍是通往集市的道路。",
    "Japanese": "この川は北の丘に源を発し、三つの町を通って海に注ぎます。春には水かさが増すので、農家は羊を上の牧場へ"
    "移します。二百年以上前に造られた石の橋は、今もマーケットへ続いています。",
    "Korean": "이 강은 북쪽 언덕에서 시작하여 세 도시를 지나 바다로 흘러갑니다. 봄에는 물이 불어나서 농부들이 양을 "
    "위쪽 들판으로 옮깁니다. 오래된 돌다리는 지금도 시장으로 이어집니다.",
}
HINDI = (
    "यह नदी उत्तर की पहाड़ियों से निकलती है और समुद्र तक पहुँचने से पहले तीन शहरों से होकर बहती है। वसंत में पानी ऊँचा रहता है "
    "और किसान अपनी भेड़ों को ऊपर के खेतों में ले जाते हैं। पत्थर का पुराना पुल आज भी बाजार की ओर जाता है।"
)


def add_prose_page(document, language="English", paragraph_count=4):
    page = document.new_page()
    page.insert_htmlbox((72, 72, 523, 770), f"<p>{PROSE[language]}</p>" * paragraph_count)
    return page


def create_prose_document(language="English"):
    document = pymupdf.open()
    add_prose_page(document, language)
    return document


def rewrite_to_unicode(document, page, map_character):
    """Rewrite the ToUnicode maps of the fonts of `page`, so that character c maps to `map_character(c)`."""
    glyphs = {glyph: chr(code) for span in page.get_texttrace() for code, glyph, *_ in span["chars"] if glyph >= 0}
    pairs = " ".join(f"<{glyph:04x}><{map_character(c).encode('utf-16-be').hex()}>" for glyph, c in glyphs.items())
    for font, *_ in page.get_fonts():
        to_unicode = int(re.match(r"\d+", document.xref_get_key(font, "ToUnicode")[1])[0])
        document.update_stream(to_unicode, f"begincmap {len(glyphs)} beginbfchar {pairs} endbfchar endcmap".encode())


def rasterize_document(document, strip_count=1):
    scanned = pymupdf.open()
    page, height = scanned.new_page(), document[0].rect.height / strip_count
    for strip in range(strip_count):
        box = pymupdf.Rect(0, strip * height, page.rect.width, (strip + 1) * height)
        page.insert_image(box, pixmap=document[0].get_pixmap(clip=box, colorspace="gray"), keep_proportion=False)
    return scanned


def extract_document(document, **settings):
    return read_pdf(document if isinstance(document, bytes) else document.tobytes(), Settings(**settings))


def get_page_routes(document, **settings):
    return [page.route for page in extract_document(document, **settings).routes]
