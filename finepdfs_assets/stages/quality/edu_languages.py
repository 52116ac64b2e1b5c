"""The languages that have a published edu classifier."""

_CODES_BY_SCRIPT = {
    "Latn": "eng deu fra spa ita por pol nld ces ron swe hun slk dan ind fin cat tur dag hrv nob kiu vie slv lit bos "
    "zsm ekk lvs frp isl eus glg als lat pcm mlt cym vec nrm afr azj nno",
    "Cyrl": "rus ukr bul srp mkd kaz",
    "Arab": "fas arb glk bcc urd",
    "Deva": "hin mar npi anp",
    "Hani": "cmn wuu",
}
EDU_LANGUAGES = frozenset(
    [f"{code}_{script}" for script, codes in _CODES_BY_SCRIPT.items() for code in codes.split()]
    + ["jpn_Jpan", "tha_Thai", "ell_Grek", "kor_Hang", "heb_Hebr", "ben_Beng", "kat_Geor", "hye_Armn", "tam_Taml"]
)
