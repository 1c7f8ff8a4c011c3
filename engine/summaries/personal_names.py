"""Recognition of people's names by their values, for a column whose own name says nothing."""

import re
from collections.abc import Collection

# No list has every name, so this share of the distinct values is enough, and at least two of them.
MIN_NAME_SHARE, MIN_NAME_COUNT = 0.3, 2
# Names that are in no list need this share of the values to have the form of a full name, and this
# share of their words to be distinct. Categories repeat words, or include some of a single word.
MIN_FULL_NAME_SHARE, MIN_DISTINCT_WORD_SHARE = 0.75, 0.8

# Common given names that are seldom words, places or brands.
_GIVEN_NAMES = (
    "aaron adam ahmed aisha alan alberto alejandro alex alexander ali alice alison amanda amit amy "
    "ana andrea andreas andrew angela ann anna anne anthony antonio ashley barbara ben benjamin "
    "betty bob brenda brian camille carlos carmen carol caroline catherine charles chloe chris "
    "christine christopher claire claudia cynthia daniel dave david deborah dennis diana diane "
    "diego donald donna dorothy douglas edward elena elizabeth emily emma eric eva fatima fiona "
    "francesca francesco francisco françois frank gary george giovanni giulia giuseppe gregory "
    "hannah hans harry heather helen henry hiroshi ian isabel isabella isabelle ivan jack jacob "
    "jacques james jan jane janet jason javier jean jeff jeffrey jennifer jeremy jessica jim joan "
    "joe john jonathan jorge jose joseph joshua josé joão juan judith julia julie justin jürgen "
    "karen kate katherine kathleen katie keith kelly kenneth kevin kimberly klaus larry laura "
    "lauren liam linda lisa luca lucas lucy luis luke manuel marco margaret maria marie mario mark "
    "marta martin mary maría matt matthew megan mei melissa michael michel michelle miguel mike "
    "mohamed mohammed monika muhammad nancy natalie nathalie nathan nicholas nick nicolas nicole "
    "noah olga oliver olivia omar pablo pamela patricia patrick paul paula pedro peter petra "
    "philip philippe pierre priya rachel rahul raj rebecca richard robert roberto roger ronald "
    "ruth ryan sabine sam samantha samuel sandra sara sarah scott sean sharon simon sophia sophie "
    "stefan stephanie stephen steve steven sue susan thomas tim timothy tom tony tyler ursula wei "
    "william wolfgang yuki zoe"
).replace(" ", "|")
_JAPANESE_SURNAMES = (
    "佐藤|鈴木|高橋|田中|伊藤|渡辺|渡邊|山本|中村|小林|加藤|吉田|山田|佐々木|松本|井上|木村|斎藤|斉藤|清水"
    "|山崎|池田|橋本|阿部|山下|中島|石井|小川|前田|岡田|長谷川|藤田|後藤|近藤|村上|遠藤|青木|坂本|福田"
)
_SURNAME = r"[^\W\d_][\w'’-]+"
_PERSON = re.compile(
    rf"(?:{_SURNAME}, ?)?(?:{_GIVEN_NAMES})(?:[ ._-]+[^\W\d_][\w'’-]*){{0,3}}\.?"
    rf"|(?:mrs?|ms|miss|dr|prof|herr|frau|mme|sra?)\.? .+|(?:[a-z]\. ?){{2,3}}{_SURNAME}"
    # One initial needs a capital after it, unlike "E. coli". Options are lettered "A." to "E.".
    rf"|(?-i:[F-Z]\. ?(?=[A-Z])){_SURNAME}|{_SURNAME}, ?(?:[a-z]\.)+"
    rf"|(?:{_JAPANESE_SURNAMES})\s?\w{{0,3}}",
    re.IGNORECASE,
)
_NAME_PARTICLE = re.compile(r"\b(?:van|von|de[nr]?|d[aiou]s?|del|bin|ibn|[ae]l|l[ae])[ -]")
# Words of places, organizations and answers, which are seldom part of a name.
_CATEGORY_WORD = re.compile(
    r"\b(?:(?:north|south)?(?:east|west)(?:ern)?|(?:north|south)(?:ern)?|central|new|old|upper"
    r"|lower|greater|middle|united|san|santa|los|las|saint|city|town|village|county|islands?|river"
    r"|lake|valley|coast|area|republic|party|union|bank|company|group|store|market|school|college"
    r"|degree|time|home|self|very|strongly|somewhat|not?|never|other|high|low|large|small)\b",
    re.IGNORECASE,
)


def are_personal_names(distinct_values: Collection[str]) -> bool:
    name_count = sum(bool(_PERSON.fullmatch(value)) for value in distinct_values)
    return name_count >= max(MIN_NAME_COUNT, MIN_NAME_SHARE * len(distinct_values))


def have_full_name_form(distinct_values: Collection[str]) -> bool:
    """Return whether the values are mostly two or three capitalized words that do not repeat."""
    names = [
        words
        for value in distinct_values
        if 2 <= len(words := _NAME_PARTICLE.sub("", value).replace(",", " ").split()) <= 3
        and all(word[0].isupper() and re.fullmatch(_SURNAME, word) for word in words)
        and not _CATEGORY_WORD.search(value)
    ]
    all_words = [word for name in names for word in name]
    has_enough_names = len(names) >= max(MIN_NAME_COUNT, MIN_FULL_NAME_SHARE * len(distinct_values))
    return has_enough_names and len(set(all_words)) >= MIN_DISTINCT_WORD_SHARE * len(all_words)
