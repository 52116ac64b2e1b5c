"""Generates scanned pages from text."""

import html
from functools import cache

import cv2
import numpy as np
import pymupdf

ENGLISH = (
    "The river carries sand and gravel from the mountains to the sea. Where the water slows down, the heavy stones "
    "settle first, and the fine mud travels on until it reaches the coast."
)
GERMAN = (
    "Der Fluss trägt Sand und Geröll aus den Bergen zum Meer. Wo die Strömung schwächer wird, sinken die größeren "
    "Steine zuerst, während der feine Schlamm über die Mündung hinaus bis zur Küste gelangt."
)
POLISH = (
    "Rzeka niesie piasek i żwir z gór do morza. Tam, gdzie woda płynie wolniej, najpierw opadają ciężkie kamienie, "
    "a drobny muł wędruje dalej, aż dotrze do wybrzeża, gdzie osiądą również lżejsze cząstki."
)
JAPANESE = (
    "川は山から海へ砂や小石を運びます。流れがゆるやかになると、重い石が先に沈み、細かい泥は海岸まで運ばれていきます。"
)
TEXTS_BY_SCRIPT = {
    "Cyrl": "Река несёт песок и гальку с гор к морю. Там, где вода замедляется, первыми оседают тяжёлые камни.",
    "Viet": "Dòng sông mang cát và sỏi từ núi ra biển. Ở những nơi nước chảy chậm lại, các viên đá nặng lắng xuống.",
    "Latx": "Odò ń gbé iyanrìn àti òkúta láti orí òkè lọ sí òkun. Ẹrẹ̀ fẹ́lẹ́fẹ́lẹ́ ṣì ń lọ, ṣùgbọ́n ọ̀pọ̀lọpọ̀ ṣẹ́kù sọ́nà.",
    "Grek": "Το ποτάμι μεταφέρει άμμο και χαλίκια από τα βουνά στη θάλασσα. Οι βαριές πέτρες κατακάθονται πρώτες.",
    "Arab": "يحمل النهر الرمل والحصى من الجبال إلى البحر. وحيث يتباطأ الماء تترسب الحجارة الثقيلة أولا ثم الطين.",
    "Hebr": "הנהר נושא חול וחצץ מההרים אל הים. במקום שבו המים מאטים, האבנים הכבדות שוקעות ראשונות והבוץ ממשיך.",
    "Thai": "แม่น้ำพัดพาทรายและกรวดจากภูเขาลงสู่ทะเล เมื่อน้ำไหลช้าลง ก้อนหินที่หนักจะจมลงก่อน ส่วนโคลนจะไหลต่อไป",
    "Hang": "강은 산에서 바다로 모래와 자갈을 실어 나릅니다. 물살이 느려지는 곳에서는 무거운 돌이 먼저 가라앉습니다.",
    "Deva": "नदी पहाड़ों से समुद्र तक रेत और बजरी ले जाती है। जहाँ पानी धीमा होता है, वहाँ भारी पत्थर पहले बैठ जाते हैं।",
    "Beng": "নদী পাহাড় থেকে সাগরে বালি ও নুড়ি বয়ে নিয়ে যায়। যেখানে জল ধীর হয়, সেখানে ভারী পাথর আগে জমে।",
    "Taml": "ஆறு மலைகளிலிருந்து கடலுக்கு மணலையும் கற்களையும் கொண்டு செல்கிறது. கனமான கற்கள் முதலில் படிகின்றன.",
    "Mlym": "പുഴ മലകളിൽ നിന്ന് കടലിലേക്ക് മണലും കല്ലുകളും കൊണ്ടുപോകുന്നു. ഭാരമുള്ള കല്ലുകൾ ആദ്യം അടിയുന്നു.",
}


@cache
def render_text_image(*paragraphs, width=420, height=300, css=""):
    """Return the pixels of a small page at 200 dpi."""
    with pymupdf.open() as document:
        page = document.new_page(width=width, height=height)
        body = "".join(f"<p>{html.escape(text)}</p>" for text in paragraphs)
        page.insert_htmlbox((40, 40, width - 40, height - 40), body, css=f"p {{font-size: 11pt; {css}}}")
        pixmap = page.get_pixmap(dpi=200, colorspace=pymupdf.csGRAY)
    return np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width)


def create_speckled_page(seed, speck_count, max_radius=3):
    rng = np.random.default_rng(seed)
    page = np.clip(rng.normal(235, 5, (1400, 1000)), 0, 255).astype(np.uint8)
    for x, y, radius in rng.integers(0, (1000, 1400, max_radius + 1), (speck_count, 3)).tolist():
        cv2.circle(page, (x, y), radius, 40, -1)
    return page


def simulate_scan(pixels, skew=0, quarter_turns=0):
    height, width = pixels.shape
    skewed = cv2.warpAffine(
        pixels, cv2.getRotationMatrix2D((width / 2, height / 2), skew, 1), (width, height), borderValue=255
    )
    return np.ascontiguousarray(np.rot90(cv2.GaussianBlur(skewed, (0, 0), 0.7), quarter_turns))


def create_scan_pdf(*pages):
    """Return a PDF with an image page for each array, and a text page for each string."""
    with pymupdf.open() as document:
        for content in pages:
            if isinstance(content, str):
                document.new_page().insert_textbox((72, 72, 520, 770), content, fontsize=10)
            else:
                page = document.new_page(width=content.shape[1] * 0.36, height=content.shape[0] * 0.36)
                page.insert_image(page.rect, stream=cv2.imencode(".jpg", content)[1].tobytes())
        return document.tobytes(no_new_id=True)


def recognize_pages(*pages, **ocr):
    """Return the OCR outcome of each page."""
    from finepdfs_assets.settings import Settings
    from finepdfs_assets.steps.ocr.recognition import RoutedPdf, recognize_pdfs

    pdf = RoutedPdf("", create_scan_pdf(*pages), range(1, len(pages) + 1))
    return sorted(
        (outcome for _, outcome in recognize_pdfs([pdf], Settings(ocr=ocr))), key=lambda outcome: outcome.number
    )
