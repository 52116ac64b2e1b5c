"""Maps py3langid's classes to GlotLID's labels."""

NON_LANGUAGE_LABEL = "zxx"

_RARE = "ace an ary arz bcl crh ext fuv gcf gcr gom grc gug guw hbo kab kik lij ltg oc pcm sdh uzs vec vo wa wuu yue"
RARE_CLASSES = frozenset(_RARE.split())
"""Classes with little training text. They are often predicted for names, code, noise and larger related languages."""

_CODE_PAIRS_BY_SCRIPT = {
    "Latn": "af:afr an:arg az:azj br:bre bs:bos ca:cat cs:ces cy:cym da:dan de:deu en:eng eo:epo es:spa et:ekk eu:eus "
    "fi:fin fo:fao fr:fra fy:fry ga:gle gd:gla gl:glg ha:hau hr:hrv ht:hat hu:hun id:ind ig:ibo is:isl it:ita jv:jav "
    "ku:kmr la:lat lb:ltz lg:lug ln:lin lt:lit lv:lvs mg:plt ms:zsm mt:mlt nl:nld nn:nno no:nob oc:oci om:gaz pl:pol "
    "pt:por qu:quy ro:ron rw:kin se:sme sk:slk sl:slv sn:sna so:som sq:als sr:srp st:sot sv:swe sw:swh tk:tuk tl:fil "
    "tr:tur uz:uzn vi:vie vo:vol wa:wln xh:xho yo:yor zu:zul "
    "ace bcl crh ext fuv gcf gcr gug guw kab kik lij ltg nso pcm vec",
    "Cyrl": "ba:bak be:bel bg:bul kk:kaz ky:kir mk:mkd mn:khk ru:rus sr:srp tg:tgk tt:tat uk:ukr uz:uzn",
    "Arab": "ar:arb fa:fas ps:pbt ug:uig ur:urd ary arz sdh uzs",
    "Deva": "hi:hin mr:mar ne:npi sa:san gom",
    "Hani": "zh:cmn wuu yue",
    "Beng": "as:asm bn:ben",
    "Grek": "el:ell grc",
    "Hebr": "he:heb hbo",
    "Armn": "hy:hye",
    "Ethi": "am:amh",
    "Geor": "ka:kat",
    "Gujr": "gu:guj",
    "Guru": "pa:pan",
    "Hang": "ko:kor",
    "Jpan": "ja:jpn",
    "Khmr": "km:khm",
    "Knda": "kn:kan",
    "Laoo": "lo:lao",
    "Mlym": "ml:mal",
    "Mymr": "my:mya",
    "Orya": "or:ory",
    "Sinh": "si:sin",
    "Taml": "ta:tam",
    "Telu": "te:tel",
    "Thai": "th:tha",
    "Tibt": "dz:dzo",
}


def to_glotlid_labels(classes: list[str]) -> list[str]:
    """Return the label of each of `classes`. Serbian and Uzbek occur twice, once for each script."""
    labels = {NON_LANGUAGE_LABEL: [NON_LANGUAGE_LABEL]}
    for script, pairs in _CODE_PAIRS_BY_SCRIPT.items():
        for pair in pairs.split():
            labels.setdefault(pair.partition(":")[0], []).append(f"{pair.rpartition(':')[2]}_{script}")
    labels["sr"].reverse()  # its Cyrillic class comes first
    return [labels[name].pop(0) for name in classes]
