"""The stock phrases of mail clients, auto-responders and signatures, as patterns."""

import re


def _either(*alternatives: str) -> str:
    return f"(?:{'|'.join(alternatives)})"


def _pattern(*parts: str) -> re.Pattern[str]:
    return re.compile("".join(parts), re.IGNORECASE)


HEDGE = _pattern(
    r"[?？]|n[’']t\b|\bp\.?s\b|\b",
    _either(
        "but|only|if|unless|except|not|no|never|dont|cannot|however|though|although|instead|without",
        "after|afterwards|before|until|till|once|when|while|first|then|later|tomorrow|tonight|otherwise",
        "provided|providing|assuming|pending|subject to|as long as|condition(?:al|ally)?",
        "wait|hold|stop|skip|cancel|reject(?:ed)?|deny|denied|actually|scratch|ignore|kidding",
        "must|should|make sure|ensure",
        "aber|nur|nicht|wenn|falls|erst|nein|mais|pas|sauf|seulement|après|non",
        "pero|solo|sólo|después|antes|maar|niet",
    ),
    r"\b",
)
"""Words that set a condition or take something back. Text that holds one is never dropped as boilerplate."""

AUTOMATIC_SUBJECT = _pattern(
    r"\W*",
    _either(
        r"auto(?:matic|mated)?[ -]?(?:reply|response|responder)|out of (?:the )?office|ooo\b|vacation",
        "(?:i'?m |i am )?(?:away|on (?:vacation|holiday|leave))",
        "automatische? ant(?:wort|woord)|abwesen|afwezig|r[ée]ponse automatique|absence|absent",
        "resp(?:uesta|osta) autom[áa]tica|risposta automatica",
        "fuera de (?:la )?oficina|fuori (?:sede|ufficio)",
        "autosvar|automatiskt? svar|automaattinen vastaus|odpowied[źz] automatyczna|automatick[áa] odpov",
        "автоматический ответ|автоответ|自[动動](?:回[复覆]|答复|応答|返信)|不在|자동 ?(?:회신|응답)",
        r"undeliver|(?:auto|read|not read|gelesen|lu|le[íi]do|delivered|recall)\s*:",
    ),
)

FROM_LABEL = _pattern(
    r"\s*\*{0,2}",
    _either(
        "from|von|de|da|van|från|fra|od|от|lähettäjä|feladó|kimden|发件人|寄件者|差出人|送信者|보낸 ?사람"
    ),
    r"\s?\*{0,2}\s?[:：]",
)

WROTE = _pattern(
    _either(
        "wrote|writes|schrieb|écrit|escribió|escreveu|scritto|schreef|skrev|kirjoitti|napisał|napsal",
        "пишет|писал|写道|寫道|작성",
    )
)

_CAPITALISED = r"(?-i:[^\W\da-z]\w*)"
ATTRIBUTION_START = _pattern(
    r"\s*(?:-+ )?",
    _either(
        r"(?:on|le|el|am|il(?: giorno)?|op|em|den|på|w dniu|dne|在) ?(?:\w+\.?,? ){0,2}\d",  # On Tue, Mar 2
        r"\w{2,9}\.?, \d{1,2}\.? \w{3,12}\.? 20\d\d",  # a weekday and the date
        r"\d{1,4}[年년./-]",
        rf'"?{_CAPITALISED}(?: {_CAPITALISED}){{0,3}}"? (?:<\S+@|wrote|schrieb|schreef|skrev)',  # the sender
    ),
)

DEVICE_FOOTER = _pattern(
    _either(
        "sent (?:from|with|via|using)|von meinem|gesendet (?:von|mit)|envoyé (?:de|depuis|à partir de)",
        "enviado (?:desde|do|de)|inviato da|verzonden (?:vanaf|met)|verstuurd vanaf|skickat från",
        "отправлено (?:с|из)|get(?= outlook| bluemail)",
    ),
    r" (?:(?:my|mi|mon|meu|mijn|min|the|a) )?\[?",
    _either(
        "i(?:phone|pad|os)|android|samsung|galaxy|pixel|huawei|blackberry|(?:smart|mobile |cell )?phone",
        "outlook|gmail|yahoo|aol|proton|spark|superhuman|mail|bluemail|k-9|thunderbird|tuta|fastmail",
        "mobile|t-mobile|verizon",
    ),
    r"(?:\]|[ .,]+",
    _either(
        r"mail|for|für|pour|para|app|secure|email|device|(?:smart)?phone|galaxy|gesendet|windows|mobile",
        r"i(?:phone|pad|os)|android|mac|on|with|k-9|\d+|please excuse (?:my brevity|(?:any )?typos)",
    ),
    r")*\.?",
    "|(?:iphone|ipad)から送信|发自我的 ?(?:iphone|ipad|手机)|從我的 ?iphone ?傳送",
)

FAREWELL = _pattern(
    _either(
        "thanks (?:and|&) regards|(?:(?:with )?(?:kind|best|warm|kindest|many) )?(?:regards|wishes|thanks)",
        "thank you|thx|cheers|best|br|all the best|(?:yours )?sincerely",
        "(?:mit freundlichen|viele|beste|liebe) grü(?:ß|ss)en?|gru(?:ß|ss)|danke|mfg|vg|lg",
        "(?:bien )?cordialement|merci|(?:un )?saludos?|gracias|(?:cordiali )?saluti",
        "met vriendelijke groet(?:en)?|с уважением",
    ),
    r"\b[ ,.!]*(?P<name>.*)",
)

NOTICE_START = _pattern(
    r"\W*",
    _either(
        "(?:confidential(?:ity)?|legal|privacy|important) (?:notice|note|statement|warning)",
        "disclaimer|notice of confidentiality|if you (?:are not the|have received this)",
        r"(?:the (?:information|contents?) (?:\w+ ){0,3})?this (?:e-?mail|message|communication)",
        "diese (?:e-?mail|nachricht)|ce (?:message|courriel)|este (?:mensaje|correo)",
    ),
)
LEGALESE = _pattern(
    _either(
        "confiden|privileg|intended|addressee|recipient|in error|prohibit|disclos|contract|unauthori",
        "vertraulich|adressat|empfänger|irrtümlich|destinata",
    )
)
SAVE_PAPER = _pattern(r"\W*please consider the environment before printing(?: this (?:e-?mail|message))?\W*")

CONTACT_DETAIL = _pattern(
    _either(r"\S+@\S+|www\.\S+|\S+\.(?:com|org|net|io)\S*", r"\b(?:tel|phone|mobile|fax|[tmepw])[.:]")
)
WORD_ON_A_CARD = _pattern(
    _either(
        "of|and|the|at|for|de|van|von|der|da|del|la|le|he|him|she|her|they|them",
        "team|engineer|engineering|manager|lead|reliability|operations|platform|developer|director",
    )
)
"""The words that a business card has in lower case."""
