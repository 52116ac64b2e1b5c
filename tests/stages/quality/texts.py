"""Spam, useful documents, lessons and advertisements. None is in the training data."""

# ruff: noqa: E501

SPAM = {
    "casino": "Play the hottest online slots and win huge jackpots! Grab 200 free spins, no deposit needed. Top casino "
    "bonus for new players, real money payouts, click here to join the best casino now! " * 6,
    "pills": "cheap viagra online without prescription buy cialis cheap best price pills pharmacy order now " * 25,
    "ebook": "Download Advanced Welding Handbook PDF free. Read online Advanced Welding Handbook ebook, epub, kindle. "
    "Click the download button to get this ebook instantly from our online library. Free registration. " * 5,
    "generator": "Free Robux generator 2024, no verification! Get unlimited free robux and gift card codes with our "
    "working hack tool. Click here now, only 3 minutes left. " * 4,
}
USEFUL = {
    "form": "Application for a parking permit\nFull name: ________\nAddress: ________\nVehicle registration: ________\n"
    "Permit type: resident / visitor\nFee enclosed: ________\nSignature: ________  Date: ________",
    "order form": "Seed order\nVariety | Packets | Price\nName and address\nPay by card or cheque. Postage is free for "
    "members. Send your order before the end of February, or order on the society's website.",
    "table": "| District | Households | Median rent | Change |\n|---|---|---|---|\n"
    + "".join(f"| Ward {n} | {n * 317} | {900 + n * 7} | {n % 5}.{n % 9}% |\n" for n in range(60)),
    "notice": "The water supply in Mill Lane will be switched off on Thursday morning while we replace a valve.",
    "minutes": "Present: the chair, the clerk and five members. The accounts were approved. The quote for the new "
    "fence was thought too high, and the clerk will ask for two more. The meeting closed at nine.",
    "gambling report": "The regulator inspected 41 casinos and 12 online betting operators this year. Revenue from "
    "slot machines fell by 6%. Two licences were suspended because bonus offers had been sent to excluded players.",
    "medicine": "Sildenafil, sold as Viagra, is available on prescription. The usual dose is 50 mg. Patients with "
    "heart disease should be assessed first, and should be warned against buying tablets from unregistered websites.",
    "loop": "The committee thanks all volunteers for their work during the flood. " * 150,
}
LESSON = {
    "eng_Latn": "Photosynthesis is the process by which plants turn light into chemical energy. Chlorophyll in the "
    "leaves absorbs sunlight, and the cell uses this energy to combine water and carbon dioxide into glucose. Oxygen is "
    "released. In this lesson, students measure how temperature affects the rate of the reaction.",
    "deu_Latn": "Bei der Fotosynthese wandeln Pflanzen Licht in chemische Energie um. Das Chlorophyll in den Blättern "
    "nimmt Sonnenlicht auf, und die Zelle bildet damit aus Wasser und Kohlendioxid Zucker. Dabei entsteht Sauerstoff. "
    "Die Schüler messen, wie die Temperatur die Reaktion beeinflusst.",
    "cmn_Hani": "光合作用是植物把光能转化为化学能的过程。叶片中的叶绿素吸收阳光，细胞利用这些能量把水和二氧化碳合成葡萄糖，并释放氧气。"
    "学生将测量温度如何影响反应速率。",
}
ADVERT = {
    "eng_Latn": "Our shop is open again! Come in this weekend for new jackets, boots and bags in all colours and sizes. "
    "Every customer gets a coffee, and there is parking behind the building. We look forward to seeing you.",
    "deu_Latn": "Unser Laden hat wieder geöffnet! Am Wochenende gibt es neue Jacken, Stiefel und Taschen in allen Farben "
    "und Größen. Jeder Kunde bekommt einen Kaffee, Parkplätze sind hinter dem Haus. Wir freuen uns auf Ihren Besuch.",
    "cmn_Hani": "本店重新开业啦！本周末新款外套、靴子和包包全面上市，颜色尺码齐全。每位顾客都有咖啡赠送，楼后可以停车。期待您的光临，欢迎带朋友一起来。",
}
