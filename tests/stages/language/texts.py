"""A paragraph about rain in each language."""

# ruff: noqa: E501

RAIN = {
    "eng_Latn": "When the sun warms the sea, water rises as vapour and forms clouds. The wind carries them over the "
    "land, where they cool and the water falls as rain. Rivers then bring it back to the sea.",
    "deu_Latn": "Wenn die Sonne das Meer erwärmt, steigt Wasser als Dampf auf und bildet Wolken. Der Wind trägt sie "
    "über das Land, wo sie abkühlen und es regnet. Die Flüsse bringen das Wasser dann zurück ins Meer.",
    "fra_Latn": "Quand le soleil réchauffe la mer, l'eau monte sous forme de vapeur et forme des nuages. Le vent les "
    "pousse vers les terres, où ils se refroidissent et donnent de la pluie. Les rivières ramènent l'eau à la mer.",
    "hrv_Latn": "Kad sunce zagrije more, voda isparava i tijekom dana stvara oblake. Vjetar ih nosi na kopno, gdje se "
    "u povoljnim uvjetima hlade. Taj sustav svaki tjedan donosi tisuće tona vode, koju rijeke vraćaju u more.",
    "srp_Latn": "Kada sunce zagreje more, voda isparava i tokom dana stvara oblake. Vetar ih nosi na kopno, gde se "
    "u povoljnim uslovima hlade. Taj sistem uvek donosi hiljade tona vode, koju reke posle vraćaju na isto mesto.",
    "srp_Cyrl": "Када сунце загреје море, вода испарава и током дана ствара облаке. Ветар их носи на копно, где се "
    "хладе и пада киша. Реке после тога враћају воду у море.",
    "rus_Cyrl": "Когда солнце нагревает море, вода испаряется и образует облака. Ветер несёт их на сушу, где они "
    "остывают, и идёт дождь. Затем реки возвращают воду в море.",
    "arb_Arab": "عندما تسخن الشمس البحر يتبخر الماء وتتكون السحب. تحملها الرياح إلى اليابسة حيث تبرد ويسقط المطر، "
    "ثم تعيد الأنهار الماء إلى البحر.",
    "fas_Arab": "وقتی خورشید دریا را گرم می‌کند، آب بخار می‌شود و ابرها شکل می‌گیرند. باد آنها را به خشکی می‌برد و "
    "باران می‌بارد. سپس رودها آب را به دریا بازمی‌گردانند.",
    "hin_Deva": "जब सूरज समुद्र को गर्म करता है, तो पानी भाप बनकर ऊपर उठता है और बादल बनते हैं। हवा उन्हें ज़मीन की ओर ले "
    "जाती है, जहाँ बारिश होती है।",
    "cmn_Hani": "太阳把海水晒热以后，水变成蒸汽上升，形成了云。风把云吹到陆地上，云遇冷就会下雨。然后河流又把水带回大海。",
    "jpn_Jpan": "太陽が海を温めると、水は蒸気になって上昇し、雲ができます。風が雲を陸へ運び、冷えると雨が降ります。",
    "kor_Hang": "태양이 바다를 데우면 물이 수증기가 되어 올라가 구름이 됩니다. 바람이 구름을 육지로 옮기고 비가 내립니다.",
    "tha_Thai": "เมื่อดวงอาทิตย์ทำให้ทะเลร้อนขึ้น น้ำจะระเหยและกลายเป็นเมฆ ลมพัดเมฆเข้าสู่แผ่นดินและฝนก็ตกลงมา",
}
ENGLISH, GERMAN, FRENCH, RUSSIAN = (RAIN[label] for label in ("eng_Latn", "deu_Latn", "fra_Latn", "rus_Cyrl"))
