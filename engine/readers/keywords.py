"""Keyword patterns for totals, IDs and other row and column roles, in the most common languages.

A match is only a hint: callers also check that the values are consistent with the role.
"""

import re
import unicodedata
from functools import lru_cache

from engine.core.arrays import FloatArray
from engine.readers.cells import UNIT_PATTERN

YEAR_BOUNDS = (1800, 2100)


@lru_cache(2**14)  # each rule reads every name of a wide table
def tokenize_name(name: str) -> str:
    """Return lowercase tokens joined by single spaces: "SampleID_2" becomes "sample id 2"."""
    name = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return " ".join(re.findall(r"[^\W_]+|[#±]", name.lower()))


def get_last_token(name: str) -> str:
    return tokenize_name(name).rpartition(" ")[2]


def is_label(name: str) -> bool:
    """Return whether `name` denotes a column of sample identifiers."""
    return bool(ID.search(name := tokenize_name(name)) or LABEL.fullmatch(name))


def are_years(values: FloatArray) -> bool:
    return bool(((values >= YEAR_BOUNDS[0]) & (values <= YEAR_BOUNDS[1]) & (values % 1 == 0)).all())


def compile_keywords(token_pattern: str, substring_pattern: str = "") -> re.Pattern[str]:
    """Compile a pattern that matches `token_pattern` as whole tokens, or `substring_pattern`.

    `substring_pattern` matches anywhere, because Chinese and Japanese are written without spaces.
    """
    return re.compile(
        rf"(?<!\S)(?:{token_pattern})(?!\S)"
        + (f"|{substring_pattern}" if substring_pattern else "")
    )


TOTAL = compile_keywords(
    r"(?:grand |sub ?)?(?:totals?|totale|totaal|totalt|totaux)|tot|sum|summe|summa|somme|suma|soma"
    r"|insgesamt|gesamt(?:summe|ergebnis)?|zusammen|zwischensumme|ogółem|razem|celkem|yhteensä"
    r"|i alt|toplam|jumlah|итого|всего|計|계|合 計|総 数|総 計",
    "合計|総計|総数|小計|総額|合计|总计|小计|总数|總計|합계|총계|소계",
)
# A column with such a name is a total only if it includes all the other columns.
POPULATION_BASE = compile_keywords(
    r"electorate|electors|(?:registered|eligible) voters|wahlberechtigte|inscrits|population",
    "有権者|人口",
)
# These apply only if they match the entire name.
OVERALL_LABEL = compile_keywords(r"all|overall|all \w+s|ensemble|全体")
SUMMARY_LABEL = compile_keywords(
    r"world|全国|全 国|전국|median|中央値|平均値|minimum|maximum"
    r"|std? ?dev|standard deviation|標準偏差"
)
AVERAGE = compile_keywords(r"means?|averages?|avg|mittelwert|durchschnitt|moyenne|promedio", "平均")
# These can also name a person or a state, unless they are adjacent to other statistics.
STATISTIC = compile_keywords(
    r"min|max|sd|std|sigma|se|sem|cv|rsd|n|count|range|variance|最大値?|最小値?"
)
DETECTION_LIMIT = compile_keywords(
    r"(?:lower )?(?:detection limits?|limits? of detection)|lod|mdl|lld|検出限界|定量下限値?"
)

ID = compile_keywords(
    r"ids?|identifier|uu?id|(?:geo|object|case|sample|user|resp|hh|tax)id|fips|zip|zipcode|postcode|plz"
    r"|(?:\w+ )+code|codigo|código",
    "番号|コード|编号|序号|번호",
)
# ID column names that can also be part names.
LABEL = compile_keywords(
    r"#|code|key|index|number|num|nr|sample|subject|respondent|participant|patient|station|site"
    r"|plot|case|row|obs|name|label|specimen|customer|household|probe|muestra|amostra",
    "試料|地点|名",
)
UNNAMED_INDEX = compile_keywords("unnamed 0|rownames")
NUMBER_ABBREVIATION = compile_keywords("no|n°|nº")
CATEGORY = compile_keywords(
    r"group|class|cluster|label|type|category|region|district|sex|gender|treatment|batch|block"
    r"|rep|replicate|wave|month|day|quarter|week|segment|species|zone|channel"
)
YEAR = compile_keywords(
    r"years?|yr|jahr|ann[ée]e|a[ñn]n?o|jaar|år|rok|год|time|period|date|datum|timestamp", "年"
)
TIME_OF_DAY = compile_keywords(
    r"start(?:ed)?|end(?:ed)?|begin|finish(?:ed)?|stop|from|until|arrival|departure|clock|timestamp"
    r"|time of day|(?:bed|wake|sample|sampling|collection|local) ?time|utc|gmt|uhrzeit|heure|hora",
    "時刻|開始|終了",
)
DURATION = compile_keywords(r"duration|spent|elapsed|hours|minutes|dauer|durée|duración", "所要")
COORDINATE = compile_keywords(
    r"latitude|longitude|latitud|longitud|easting|northing|utm\w*|[xy]? ?coord\w*|[xy]coo"
    r"|gps|breitengrad|längengrad|rechtswert|hochwert",
    "緯度|経度|纬度|经度|座標",
)
LATITUDE, LONGITUDE = compile_keywords("lat"), compile_keywords("lon|long|lng")
UNCERTAINTY = compile_keywords(
    r"±|uncertainty|margin of error|(?:standard|std) (?:error|err|deviation|dev)|stdev|stderr|moe",
    "誤差|標準偏差",
)
# These denote an uncertainty only next to its value column: SD is also a party, and Se an element.
AMBIGUOUS_UNCERTAINTY = compile_keywords(
    r"[12]? ?(?:sd|se|sigma|σ)|[12]s|errors?|err|std|sem|rsd|unc|ci|dp"
)
# The remainder after the named parts.
REMAINDER = compile_keywords(
    r"others?|rest|remainder|residual|residue|misc|miscellaneous|traces?|unknown|undecided|none"
    r"|don t know|dk|sonstiges?|andere|übrige|autres?|otr[oa]s|outr[oa]s|altr[io]",
    "その他|其他|기타",
)
# Columns derived from other columns.
DIFFERENCE = compile_keywords(r"diff|difference|differenz|change|swing", "増減")
RATE = compile_keywords(
    r"percent|percentage|pct|per|rate|ratio|share|turnout|density|mean|median", "率"
)
STOP_WORD = compile_keywords(
    r"mean|avg|average|value|est|estimate|conc|medio|wt|pct|pp[mb]|mg|kg|g"
)

SAMPLE_COLUMN_HEADER = compile_keywords(
    r"(?:sample|respondent|subject|patient|customer|household|site|station|plot|region|area|state"
    r"|district|province|constituency|place|ward|town|store|school)s?|country|county|city|year",
    "試料|地点|地域|都道府県|市区町村",
)

# These match an untokenized header cell: a unit, and anything that stands in place of a name.
UNIT = re.compile(
    rf"[(\[]\D.*[)\]]|(?i:(?:wt|weight|vol|mol|at|mass)?[. -]*(?:%|pct|percent)|% ?(?:wt|w/w)\.?"
    rf"|pp[mbt]|g/t|[mµμun]?g[ /]?(?:k?g|m?l)(?:-1|⁻¹)?)|{UNIT_PATTERN}|[cm]?m|[€$£円]"
)
UNIT_CELL = re.compile(rf"{UNIT.pattern}|[(\[{{].*[)\]}}]|-|(?i:units?|text|numeric|categorical)")
UNITS_LABEL = re.compile(
    r"\W*(?:units?(?: symbol)?|einheit|unit[éà]|unidad|単位|单位)\W*", re.IGNORECASE
)
# Matches the start of a footnote.
FOOTNOTE_PREFIX = re.compile(
    r"[#*†‡※©(\[]|[\W_]+$|.*:$|.*: |注|出典|出所|資料"
    r"|(?i:(?:foot)?notes?|sources?|quelle|fuente|fonte)\b"
)
